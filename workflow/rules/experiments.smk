# The user's own experiments. Their runs are made by the papers' rules.


localrules:
    experiment,


rule experiment:
    """An experiment's table, Welch's tests and plot."""
    input:
        unpack(
            renewed(
                "experiment",
                "experiment",
                experiment_json,
                scores=lambda w: in_results(score_files, experiment_of(w)),
                pictures=lambda w: pictures_of_scores(experiment_of(w)),
            )
        ),
    output:
        forms=table_forms("results/experiments/{experiment}/table", "Experiment {experiment}"),
        seeds="results/experiments/{experiment}/seeds.csv",
        tests=table_forms("results/experiments/{experiment}/welch", "Experiment {experiment}"),
        pictures=figure_forms("results/experiments/{experiment}/plot", "Experiment {experiment}"),
    log:
        "results/logs/experiment_{experiment}.log",
    wildcard_constraints:
        experiment=r"[\w-]+",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["experiment"],
        job=experiment_json,
    message:
        "Writing results/experiments/{wildcards.experiment}/"
    shell:
        "python -m contrastlab.steps.experiment --job {params.job:q} --scores {input.scores:q}"
        " --forms {output.forms:q} --seeds {output.seeds:q} --tests {output.tests:q}"
        " --pictures {output.pictures:q} --log {log:q} --stamp {params.stamp}"


rule unknown_experiment:
    """Never runs: its input says which experiments there are."""
    input:
        lambda w: checked(f"experiments/{w.unknown}") and [],
    output:
        "results/experiments/{unknown,[\\w-]+}",


# As a mere path, an experiment's folder would pass for built as soon as it exists.
for folder in (
    f"results/experiments/{name}{end}" for name in build.experiments for end in ("", "/")
):

    rule:
        name:
            folder
        input:
            f"{folder.rstrip('/')}/table.csv",
