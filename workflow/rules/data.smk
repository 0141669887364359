# Episodes, and what is derived from them before any training.


rule train_agent:
    """Train a game's warm-up agent. GPUs are hidden, so that no worker initialises CUDA."""
    input:
        inputs("train_agent"),
    output:
        "results/agents/{agent}/agent.pt",
    log:
        training_logs("results/agents/{agent}", "curve.csv"),
    conda:
        CONDA_ENV
    threads: settings.a3c.workers
    resources:
        **cluster_resources("train_agent", long=True),
    params:
        job=command("train_agent"),
    shell:
        f"CUDA_VISIBLE_DEVICES= {RUN_JOB}"


rule collect_shard:
    """Collect one shard of a split of a full Atari set."""
    input:
        inputs("collect_shard"),
    output:
        temp("results/data/{data}/shards/{part}.h5"),
    log:
        "results/data/{data}/logs/shard{part}.log",
    priority: SCORING_PRIORITY
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("collect_shard", long=True),
    params:
        job=command("collect_shard"),
    shell:
        RUN_JOB


rule merge:
    """Join a split's shards."""
    input:
        inputs("merge"),
    output:
        "results/data/{data}/episodes.h5",
    log:
        "results/data/{data}/logs/merge.log",
    wildcard_constraints:
        data=planned_outputs_regex("merge", "folder"),
    priority: SCORING_PRIORITY
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("merge"),
    shell:
        RUN_JOB


rule collect:
    """Collect or import a data set that is small enough to need no shards."""
    input:
        inputs("collect"),
    output:
        "results/data/{data}/episodes.h5",
    log:
        "results/data/{data}/logs/collect.log",
    wildcard_constraints:
        data=planned_outputs_regex("collect", "folder"),
    priority: SCORING_PRIORITY
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("collect", long=True),
    params:
        job=command("collect"),
    shell:
        RUN_JOB


rule split:
    """Split an encoder's episodes into train, validation and test, and select probe variables."""
    input:
        inputs("split"),
    output:
        "results/data/{data}/splits-{name}.json",
    log:
        "results/data/{data}/logs/splits-{name}.log",
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("split"),
    params:
        job=command("split"),
    shell:
        RUN_JOB


rule index_patches:
    """Index the distinct image patches of a training split, once for all runs on it."""
    input:
        inputs("index_patches"),
    output:
        "results/data/{data}/patches-{name}.h5",
    log:
        "results/data/{data}/logs/patches-{name}.log",
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("index_patches"),
    params:
        job=command("index_patches"),
    shell:
        RUN_JOB
