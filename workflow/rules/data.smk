rule train_agent:
    """Train a game's warm-up agent. GPUs are hidden, or each worker's Adam would open one."""
    input:
        once=once("train_agent"),
    output:
        agent="results/agents/{agent}/agent.pt",
        curve="results/agents/{agent}/curve.csv",
        record="results/agents/{agent}/run.json",
    log:
        "results/agents/{agent}/train.log",
    conda:
        CONDA_ENV
    threads: settings.a3c.workers
    resources:
        **asks(lambda w: 300 * settings.a3c.workers, long=True),
    params:
        job=lambda w: plan.data.agents[w.agent].model_dump_json(),
    shell:
        "CUDA_VISIBLE_DEVICES= python -m contrastlab.steps.train_agent --job {params.job:q}"
        " --agent {output.agent:q} --curve {output.curve:q} --record {output.record:q}"
        " --log {log:q}"


rule collect:
    """Collect one shard of a split of a full Atari set."""
    input:
        agent=trained_agent_of,
        earlier=lambda w: [episodes_of(name) for name in splits[w.sharded].earlier],
        once=once("collect"),
    output:
        temp("results/data/{sharded}/shards/{shard}.h5"),
    log:
        "results/data/{sharded}/logs/shard{shard}.log",
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    resources:
        **asks(long=True),
    params:
        checkpoint=checkpoint_of,
        job=lambda w: splits[w.sharded].model_dump_json(),
    shell:
        "python -m contrastlab.steps.collect --job {params.job:q} --shard {wildcards.shard}"
        " --agent {input.agent:q}{params.checkpoint:q} --earlier {input.earlier:q}"
        " --out {output:q} --log {log:q}"


rule merge:
    """Join a split's shards."""
    input:
        lambda w: expand(
            rules.collect.output, sharded=w.sharded, shard=range(len(splits[w.sharded].shards))
        ),
        once=once("merge"),
    output:
        "results/data/{sharded}/episodes.h5",
    log:
        "results/data/{sharded}/logs/merge.log",
    priority: SCORES_FIRST
    localrule: True
    conda:
        CONDA_ENV
    shell:
        "python -m contrastlab.steps.merge --shards {input:q} --out {output:q} --log {log:q}"


rule collect_whole:
    """Collect or import any other split, which one job does in minutes."""
    input:
        once=once("collect_whole"),
    output:
        "results/data/{whole}/episodes.h5",
    log:
        "results/data/{whole}/logs/collect.log",
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    resources:
        **asks(long=True),
    params:
        step=lambda w: splits[w.whole].step,
        job=lambda w: splits[w.whole].model_dump_json(),
    shell:
        "python -m contrastlab.steps.{params.step} --job {params.job:q} --out {output:q}"
        " --log {log:q}"
