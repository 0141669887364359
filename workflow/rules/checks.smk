# Pictures that show whether collection and training went well.


localrules:
    describe,
    plot_loss,
    plot_agent,


rule describe:
    """A split's summary and contact sheet."""
    input:
        unpack(renewed("describe", "describe", episodes=lambda w: [episodes_of(w.data)])),
    output:
        summary="results/data/{data}/summary.json",
        sheet="results/data/{data}/sheet.png",
    log:
        "results/data/{data}/logs/describe.log",
    wildcard_constraints:
        data=one_of([*splits, *infomax.collections]),
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["describe"],
        title=lambda w: w.data.rpartition("-")[0].replace("-", ", "),
    shell:
        "python -m contrastlab.steps.describe --episodes {input.episodes:q} --summary {output.summary:q}"
        " --title {params.title:q} --sheet {output.sheet:q} --log {log:q}"
        " --stamp {params.stamp}"


rule plot_loss:
    """A run's loss curve."""
    input:
        unpack(
            renewed(
                "plot_loss",
                "plot_curve",
                curve=lambda w: [f"results/runs/{w.run}/seed{w.seed}/loss.csv"],
            )
        ),
    output:
        "results/runs/{run}/seed{seed}/loss.png",
    log:
        "results/runs/{run}/seed{seed}/plot.log",
    wildcard_constraints:
        run=one_of([*plan.runs, *infomax.encoders]),
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["plot_loss"],
    shell:
        "python -m contrastlab.steps.plot_curve --kind loss --curve {input.curve:q}"
        " --title '{wildcards.run}, seed {wildcards.seed}' --out {output:q} --log {log:q}"
        " --stamp {params.stamp}"


rule plot_agent:
    """An agent's learning curve."""
    input:
        unpack(
            renewed(
                "plot_agent", "plot_curve", curve=lambda w: [f"results/agents/{w.agent}/curve.csv"]
            )
        ),
    output:
        "results/agents/{agent}/curve.png",
    log:
        "results/agents/{agent}/plot.log",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["plot_agent"],
    shell:
        "python -m contrastlab.steps.plot_curve --kind agent --curve {input.curve:q}"
        " --title {wildcards.agent} --out {output:q} --log {log:q}"
        " --stamp {params.stamp}"
