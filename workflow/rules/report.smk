# Tables, figures and the report. These read stored scores and arrays, and load no model.


rule table:
    """A table, and the per-seed scores behind it."""
    input:
        inputs("table"),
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
        inputs("welch"),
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
        inputs("figure"),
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
        inputs("image_figure"),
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
        inputs("table_and_figure"),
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
        inputs("experiment"),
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


rule describe:
    """A data set's contact sheet and summary."""
    input:
        inputs("describe"),
    output:
        "results/data/{data}/sheet.png",
        "results/data/{data}/summary.json",
    log:
        "results/data/{data}/logs/describe.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("describe"),
    shell:
        RUN_JOB


rule plot_loss:
    """A run's loss curve."""
    input:
        inputs("plot_loss"),
    output:
        "results/runs/{run}/seed{seed}/loss.png",
    log:
        "results/runs/{run}/seed{seed}/plot.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("plot_loss"),
    shell:
        RUN_JOB


rule plot_agent:
    """An agent's learning curve."""
    input:
        inputs("plot_agent"),
    output:
        "results/agents/{agent}/curve.png",
    log:
        "results/agents/{agent}/plot.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("plot_agent"),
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
