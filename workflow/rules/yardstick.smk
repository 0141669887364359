# One yardstick for both papers: the models of Tables 1 and 3, probed, and ranked in both ways.


localrules:
    protocols,
    probes,


rule probe_codes:
    """Train and score linear probes of the true state on one model's codes."""
    input:
        model=rules.train.output.model,
        train=lambda w: episodes_of(plan.probings[w.probing].train),
        test=lambda w: episodes_of(plan.probings[w.probing].test),
        once=once("probe_codes"),
    output:
        "results/runs/{run}/seed{seed}/{probing}.csv",
    log:
        "results/runs/{run}/seed{seed}/{probing}.log",
    wildcard_constraints:
        probing=one_of(plan.probings),
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 500),
    params:
        job=lambda w: plan.probings[w.probing].model_dump_json(),
    shell:
        "python -m contrastlab.steps.probe_codes --job {params.job:q} --model {input.model:q}"
        " --train {input.train:q} --test {input.test:q} --seed {wildcards.seed}"
        " --out {output:q} --log {log:q}"


rule protocols:
    """Scores by both ranking protocols, beside those of predicting no change."""
    input:
        unpack(renewed("protocols", "protocols", report_json, scores=report_scores)),
    output:
        table_forms("results/{report}", "Beyond the papers"),
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="protocols",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["protocols"],
        job=report_json,
    shell:
        "python -m contrastlab.steps.protocols --job {params.job:q} --scores {input.scores:q}"
        " --forms {output:q} --log {log:q} --stamp {params.stamp}"


rule probes:
    """Each model's probe beside its ranking scores."""
    input:
        unpack(
            renewed(
                "probes",
                "probes",
                report_json,
                scores=report_scores,
                probes=lambda w: in_results(probe_files, report_of(w)),
            )
        ),
    output:
        forms=table_forms("results/{report}", "Beyond the papers"),
        seeds="results/{report}_seeds.csv",
        pictures=figure_forms("results/{report}", "Beyond the papers"),
    log:
        "results/logs/{report}.log",
    wildcard_constraints:
        report="probes",
    conda:
        CONDA_ENV
    params:
        stamp=STAMPS["probes"],
        job=report_json,
    shell:
        "python -m contrastlab.steps.probes --job {params.job:q} --scores {input.scores:q}"
        " --probes {input.probes:q} --forms {output.forms:q} --seeds {output.seeds:q}"
        " --pictures {output.pictures:q} --log {log:q} --stamp {params.stamp}"
