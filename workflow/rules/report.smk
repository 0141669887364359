# These outputs are cheap and keep their names, so their code's fingerprint is a param.


localrules:
    table,
    welch,
    figure1,
    score_figure,
    model_figure,


rule table:
    """A table, and the per-seed scores behind it."""
    input:
        choices=choices_of,
        scores=report_scores,
        pictures=pictures_of,
    output:
        forms=multiext("results/{report}", *FORMS),
        seeds="results/{report}_seeds.csv",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="table[123]|control",
    conda:
        CONDA_ENV
    params:
        job=lambda w: report_of(w).model_dump_json(),
        code=fingerprint("table"),
    message:
        "Writing {output}"
    shell:
        "python -m contrastlab.steps.table --job {params.job:q} --scores {input.scores:q}"
        " --forms {output.forms:q} --seeds {output.seeds:q} --log {log:q}"


rule welch:
    """Welch's tests between the methods of Tables 1 to 3."""
    input:
        [f"results/{name}_seeds.csv" for name in paper.reports if name.startswith("table")],
    output:
        multiext("results/welch", *FORMS),
    log:
        "results/logs/welch.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("welch"),
    shell:
        "python -m contrastlab.steps.welch --tables {input:q} --forms {output:q} --log {log:q}"


rule figure1:
    """A state of each world."""
    input:
        examples_of,
    output:
        pictures=["results/figure1.pdf", "results/figure1.png"],
        npz="results/figure1.npz",
    log:
        "results/logs/figure1.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("figure1"),
    shell:
        "python -m contrastlab.steps.figure1 --episodes {input:q} --npz {output.npz:q}"
        " --pictures {output.pictures:q} --log {log:q}"


rule score_figure:
    """A figure of scores, and its points."""
    input:
        choices=choices_of,
        scores=report_scores,
    output:
        pictures=["results/{report}.pdf", "results/{report}.png"],
        csv="results/{report}.csv",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="figure[346]",
    conda:
        CONDA_ENV
    params:
        job=lambda w: report_of(w).model_dump_json(),
        code=fingerprint("score_figure"),
    message:
        "Drawing {output}"
    shell:
        "python -m contrastlab.steps.score_figure --job {params.job:q} --scores {input.scores:q}"
        " --csv {output.csv:q} --pictures {output.pictures:q}"
        " --log {log:q}"


rule model_figure:
    """A figure that looks inside two models, and its arrays."""
    input:
        views_of,
    output:
        pictures=["results/{report}.pdf", "results/{report}.png"],
        npz="results/{report}.npz",
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="figure[257]",
    conda:
        CONDA_ENV
    params:
        job=lambda w: report_of(w).model_dump_json(),
        code=fingerprint("model_figure"),
    shell:
        "python -m contrastlab.steps.model_figure --job {params.job:q} --views {input:q}"
        " --npz {output.npz:q} --pictures {output.pictures:q} --log {log:q}"
