localrules:
    table,
    welch,
    figure1,
    score_figure,
    model_figure,


rule table:
    """A table, and the per-seed scores behind it."""
    input:
        unpack(
            renewed(
                "table",
                "table",
                report_json,
                choices=choices_of,
                scores=report_scores,
                pictures=lambda w: pictures_of_scores(report_of(w)),
            )
        ),
    output:
        forms=table_forms("results/{report}", "Negative sampling"),
        seeds="results/{report}_seeds.csv",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="table[123]|control",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["table"],
        job=report_json,
    message:
        "Writing {output}"
    shell:
        "python -m contrastlab.steps.table --job {params.job:q} --scores {input.scores:q}"
        " --forms {output.forms:q} --seeds {output.seeds:q} --log {log:q}"
        " --stamp {params.stamp}"


rule welch:
    """Welch's tests between the methods of Tables 1 to 3."""
    input:
        unpack(
            renewed(
                "welch",
                "welch",
                after=lambda: [("table", {"report": name}) for name in table_names()],
                tables=lambda w: expand("results/{name}_seeds.csv", name=table_names()),
            )
        ),
    output:
        table_forms("results/welch", "Negative sampling"),
    log:
        "results/logs/welch.log",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["welch"],
    shell:
        "python -m contrastlab.steps.welch --tables {input.tables:q} --forms {output:q} --log {log:q}"
        " --stamp {params.stamp}"


rule figure1:
    """A state of each world."""
    input:
        unpack(renewed("figure1", "figure1", examples_of, episodes=examples_of)),
    output:
        pictures=figure_forms("results/figure1", "Negative sampling"),
        npz="results/figure1.npz",
    log:
        "results/logs/figure1.log",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["figure1"],
    shell:
        "python -m contrastlab.steps.figure1 --episodes {input.episodes:q} --npz {output.npz:q}"
        " --pictures {output.pictures:q} --log {log:q}"
        " --stamp {params.stamp}"


rule score_figure:
    """A figure of scores, and its points."""
    input:
        unpack(
            renewed(
                "score_figure",
                "score_figure",
                report_json,
                choices=choices_of,
                scores=report_scores,
            )
        ),
    output:
        pictures=figure_forms("results/{report}", "Negative sampling"),
        csv="results/{report}.csv",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="figure[346]",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["score_figure"],
        job=report_json,
    message:
        "Drawing {output}"
    shell:
        "python -m contrastlab.steps.score_figure --job {params.job:q} --scores {input.scores:q}"
        " --csv {output.csv:q} --pictures {output.pictures:q}"
        " --log {log:q}"
        " --stamp {params.stamp}"


rule model_figure:
    """A figure that looks inside two models, and its arrays."""
    input:
        unpack(
            renewed(
                "model_figure",
                "model_figure",
                lambda w: [report_json(w), views_of(w)],
                views=views_of,
            )
        ),
    output:
        pictures=figure_forms("results/{report}", "Negative sampling"),
        npz="results/{report}.npz",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="figure[257]",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["model_figure"],
        job=report_json,
    shell:
        "python -m contrastlab.steps.model_figure --job {params.job:q} --views {input.views:q}"
        " --npz {output.npz:q} --pictures {output.pictures:q} --log {log:q}"
        " --stamp {params.stamp}"
