# Tables, figures and the report. These read stored scores and arrays, and load no model.


rule table:
    """A table, and the per-seed scores behind it."""
    input:
        scores=upstream("table", "results"),
        choices=upstream("table", "choices"),
        stale=when_stale("table"),
    output:
        report_files("table"),
    log:
        "results/logs/{output}.log",
    wildcard_constraints:
        output=declared_outputs_regex("table"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("table"),
    shell:
        RUN_JOB


rule welch:
    """Significance tests between the methods of some tables."""
    input:
        tables=upstream("welch", "results"),
        stale=when_stale("welch"),
    output:
        report_files("welch"),
    log:
        "results/logs/{output}.log",
    wildcard_constraints:
        output=declared_outputs_regex("welch"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("welch"),
    shell:
        RUN_JOB


rule figure:
    """A plot of scores, and a CSV of the plotted values."""
    input:
        scores=upstream("figure", "results"),
        choices=upstream("figure", "choices"),
        stale=when_stale("figure"),
    output:
        report_files("figure"),
    log:
        "results/logs/{output}.log",
    wildcard_constraints:
        output=declared_outputs_regex("figure"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("figure"),
    shell:
        RUN_JOB


rule image_figure:
    """A figure of frames or codes, and its arrays."""
    input:
        arrays=upstream("image_figure", "results"),
        stale=when_stale("image_figure"),
    output:
        report_files("image_figure"),
    log:
        "results/logs/{output}.log",
    wildcard_constraints:
        output=declared_outputs_regex("image_figure"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("image_figure"),
    shell:
        RUN_JOB


rule table_and_figure:
    """A table with its per-seed scores, and a figure of it."""
    input:
        scores=upstream("table_and_figure", "results"),
        stale=when_stale("table_and_figure"),
    output:
        report_files("table_and_figure"),
    log:
        "results/logs/{output}.log",
    wildcard_constraints:
        output=declared_outputs_regex("table_and_figure"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("table_and_figure"),
    shell:
        RUN_JOB


rule experiment:
    """An experiment's table, Welch's tests and plot."""
    input:
        scores=upstream("experiment", "results"),
        stale=when_stale("experiment"),
    output:
        report_files("experiment", "results/experiments/{name}"),
    log:
        "results/logs/experiments/{name}.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("experiment"),
    shell:
        RUN_JOB


rule compare:
    """Compare each published score with ours, and check each claim. It starts no training."""
    input:
        other_targets,
    output:
        report("results/comparison.csv", category="results"),
        "results/comparison.pdf",
        report("results/comparison.png", category="results"),
        multiext("results/comparison", "_caption.txt", "_figure.tex"),
        report("results/claims.csv", category="results"),
        "results/claims_cases.csv",
    log:
        "results/logs/compare.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("compare"),
    shell:
        RUN_JOB


rule page:
    """Everything that has finished, on one page. It starts no training."""
    input:
        other_targets,
    output:
        report("results/report.html", category="results"),
    log:
        "results/logs/page.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("page"),
    shell:
        RUN_JOB
