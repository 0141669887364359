# As in report.smk, these outputs keep their names, so their code's fingerprint is a param.


localrules:
    bvsdim_table,
    bvsdim_tests,
    bvsdim_figure,
    views_figure,


rule bvsdim_table:
    """A table of probe scores, and the per-seed scores behind it."""
    input:
        scores=probes_of,
        pictures=sheets_and_curves_of,
    output:
        forms=multiext("results/bvsdim/{name}", *FORMS),
        seeds="results/bvsdim/{name}_seeds.csv",
    log:
        "results/logs/bvsdim_{name}.log",
    wildcard_constraints:
        name="table[1-4]",
    conda:
        CONDA_ENV
    params:
        job=lambda w: shown(w.name).model_dump_json(),
        code=fingerprint("bvsdim_table"),
    message:
        "Writing {output}"
    shell:
        "python -m contrastlab.steps.bvsdim_table --job {params.job:q} --scores {input.scores:q}"
        " --forms {output.forms:q} --seeds {output.seeds:q} --log {log:q}"


rule bvsdim_tests:
    """Each method of Tables 1 and 2 against ST-DIM (C)."""
    input:
        tested_tables,
    output:
        multiext("results/bvsdim/tests", *FORMS),
    log:
        "results/logs/bvsdim_tests.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("bvsdim_tests"),
    shell:
        "python -m contrastlab.steps.bvsdim_tests --tables {input:q} --forms {output:q}"
        " --log {log:q}"


rule bvsdim_figure:
    """The search over ratios, or the scores by game, with its points."""
    input:
        probes_of,
    output:
        pictures=multiext("results/bvsdim/{name}", ".pdf", ".png"),
        csv="results/bvsdim/{name}.csv",
    log:
        "results/logs/bvsdim_{name}.log",
    wildcard_constraints:
        name="ratios|games",
    conda:
        CONDA_ENV
    params:
        job=lambda w: shown(w.name).model_dump_json(),
        code=fingerprint("bvsdim_figure"),
    message:
        "Drawing {output}"
    shell:
        "python -m contrastlab.steps.bvsdim_figure --job {params.job:q} --scores {input:q}"
        " --csv {output.csv:q} --pictures {output.pictures:q} --log {log:q}"


rule views_figure:
    """An anchor and its views under each method."""
    input:
        sample_of,
    output:
        pictures=multiext("results/bvsdim/views", ".pdf", ".png"),
        npz="results/bvsdim/views.npz",
    log:
        "results/logs/bvsdim_views.log",
    conda:
        CONDA_ENV
    params:
        preset=settings.preset,
        code=fingerprint("views_figure"),
    shell:
        "python -m contrastlab.steps.views_figure --sample {input:q} --preset {params.preset:q}"
        " --npz {output.npz:q} --pictures {output.pictures:q} --log {log:q}"
