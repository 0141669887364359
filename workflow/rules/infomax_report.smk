localrules:
    bvsdim_table,
    bvsdim_tests,
    bvsdim_figure,
    views_figure,


rule bvsdim_table:
    """A table of probe scores, and the per-seed scores behind it."""
    input:
        unpack(
            renewed(
                "bvsdim_table",
                "bvsdim_table",
                shown_json,
                scores=probes_of,
                pictures=lambda w: pictures_of_scores(shown(w.name)),
            )
        ),
    output:
        forms=table_forms("results/bvsdim/{name}", "BVS-DIM"),
        seeds="results/bvsdim/{name}_seeds.csv",
    log:
        "results/logs/bvsdim_{name}.log",
    wildcard_constraints:
        name="table[1-4]",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["bvsdim_table"],
        job=shown_json,
    message:
        "Writing {output}"
    shell:
        "python -m contrastlab.steps.bvsdim_table --job {params.job:q} --scores {input.scores:q}"
        " --forms {output.forms:q} --seeds {output.seeds:q} --log {log:q}"
        " --stamp {params.stamp}"


rule bvsdim_tests:
    """Each method of Tables 1 and 2 against ST-DIM (C)."""
    input:
        unpack(
            renewed(
                "bvsdim_tests",
                "bvsdim_tests",
                after=lambda: [("bvsdim_table", {"name": name}) for name in TESTED],
                tables=tested_tables,
            )
        ),
    output:
        table_forms("results/bvsdim/tests", "BVS-DIM"),
    log:
        "results/logs/bvsdim_tests.log",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["bvsdim_tests"],
    shell:
        "python -m contrastlab.steps.bvsdim_tests --tables {input.tables:q} --forms {output:q}"
        " --log {log:q}"
        " --stamp {params.stamp}"


rule bvsdim_figure:
    """The search over ratios, or the scores by game, with its points."""
    input:
        unpack(renewed("bvsdim_figure", "bvsdim_figure", shown_json, scores=probes_of)),
    output:
        pictures=figure_forms("results/bvsdim/{name}", "BVS-DIM"),
        csv="results/bvsdim/{name}.csv",
    log:
        "results/logs/bvsdim_{name}.log",
    wildcard_constraints:
        name="ratios|games",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["bvsdim_figure"],
        job=shown_json,
    message:
        "Drawing {output}"
    shell:
        "python -m contrastlab.steps.bvsdim_figure --job {params.job:q} --scores {input.scores:q}"
        " --csv {output.csv:q} --pictures {output.pictures:q} --log {log:q}"
        " --stamp {params.stamp}"


rule views_figure:
    """An anchor and its views under each method."""
    input:
        unpack(
            renewed(
                "views_figure",
                "views_figure",
                lambda w: [settings.preset, sample_of(w)],
                sample=sample_of,
            )
        ),
    output:
        pictures=figure_forms("results/bvsdim/views", "BVS-DIM"),
        npz="results/bvsdim/views.npz",
    log:
        "results/logs/bvsdim_views.log",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["views_figure"],
        preset=settings.preset,
    shell:
        "python -m contrastlab.steps.views_figure --sample {input.sample:q} --preset {params.preset:q}"
        " --npz {output.npz:q} --pictures {output.pictures:q} --log {log:q}"
        " --stamp {params.stamp}"
