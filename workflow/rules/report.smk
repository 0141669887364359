# These outputs are cheap and keep their names, so their code's fingerprint is a param.


localrules:
    table3,
    describe,
    plot_loss,
    plot_agent,


rule table3:
    """Table 3 of Biza et al., and the per-seed scores behind it."""
    input:
        scores=scores_of(plan.table3),
        pictures=pictures_of(plan.table3),
    output:
        csv="results/table3.csv",
        md="results/table3.md",
        tex="results/table3.tex",
        seeds="results/table3_seeds.csv",
    log:
        "results/logs/table3.log",
    conda:
        CONDA_ENV
    params:
        job=plan.table3.model_dump_json(),
        code=fingerprint("table3"),
    message:
        "Writing {output}"
    shell:
        "python -m contrastlab.steps.table3 --job {params.job:q} --scores {input.scores:q}"
        " --csv {output.csv:q} --md {output.md:q} --tex {output.tex:q} --seeds {output.seeds:q}"
        " --log {log:q}"


rule describe:
    """A split's summary and contact sheet."""
    input:
        rules.merge.output,
    output:
        summary="results/data/{data}/summary.json",
        sheet="results/data/{data}/sheet.png",
    log:
        "results/data/{data}/logs/describe.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("describe"),
    shell:
        "python -m contrastlab.steps.describe --episodes {input:q} --summary {output.summary:q}"
        " --sheet {output.sheet:q} --log {log:q}"


rule plot_loss:
    """A run's loss curve."""
    input:
        rules.train.output.curve,
    output:
        "results/runs/{run}/seed{seed}/loss.png",
    log:
        "results/runs/{run}/seed{seed}/plot.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("plot_curve"),
    shell:
        "python -m contrastlab.steps.plot_curve --kind loss --curve {input:q}"
        " --title '{wildcards.run}, seed {wildcards.seed}' --out {output:q} --log {log:q}"


rule plot_agent:
    """An agent's learning curve."""
    input:
        rules.train_agent.output.curve,
    output:
        "results/agents/{agent}/curve.png",
    log:
        "results/agents/{agent}/plot.log",
    conda:
        CONDA_ENV
    params:
        code=fingerprint("plot_curve"),
    shell:
        "python -m contrastlab.steps.plot_curve --kind agent --curve {input:q}"
        " --title {wildcards.agent} --out {output:q} --log {log:q}"
