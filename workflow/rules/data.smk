rule train_agent:
    """Train a game's warm-up agent. GPUs are hidden, or each worker's Adam would open one."""
    output:
        agent="results/agents/{agent}/agent.pt",
        curve="results/agents/{agent}/curve.csv",
        record="results/agents/{agent}/run.json",
    log:
        "results/agents/{agent}/train.log",
    conda:
        CONDA_ENV
    threads: settings.a3c.workers
    params:
        job=lambda w: plan.agents[w.agent].model_dump_json(),
    shell:
        "CUDA_VISIBLE_DEVICES= python -m contrastlab.steps.train_agent --job {params.job:q}"
        " --agent {output.agent:q} --curve {output.curve:q} --record {output.record:q}"
        " --log {log:q}"


rule collect:
    """Collect one shard of a split."""
    input:
        agent=trained_agent_of,
        earlier=lambda w: [episodes_of(name) for name in plan.data[w.data].earlier],
    output:
        temp("results/data/{data}/shards/{shard}.h5"),
    log:
        "results/data/{data}/logs/shard{shard}.log",
    conda:
        CONDA_ENV
    resources:
        # Not an input, or moving the file would redo everything. `data` holds its checksum.
        checkpoint=checkpoint_of,
    params:
        job=lambda w: plan.data[w.data].model_dump_json(),
    shell:
        "python -m contrastlab.steps.collect --job {params.job:q} --shard {wildcards.shard}"
        " --agent {input.agent:q}{resources.checkpoint:q} --earlier {input.earlier:q}"
        " --out {output:q} --log {log:q}"


rule merge:
    """Join a split's shards."""
    input:
        lambda w: expand(
            rules.collect.output, data=w.data, shard=range(len(plan.data[w.data].shards))
        ),
    output:
        "results/data/{data}/episodes.h5",
    log:
        "results/data/{data}/logs/merge.log",
    localrule: True
    conda:
        CONDA_ENV
    shell:
        "python -m contrastlab.steps.merge --shards {input:q} --out {output:q} --log {log:q}"
