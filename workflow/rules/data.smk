# Episodes, and what is derived from them before any training.


rule train_agent:
    """Train a game's warm-up agent. GPUs are hidden, so that no worker initialises CUDA."""
    input:
        stale=when_stale("train_agent"),
    output:
        trained("results/agents/{agent}/agent.pt", "curve.csv"),
    log:
        "results/agents/{agent}/train.log",
    conda:
        CONDA_ENV
    threads: settings.a3c.workers
    resources:
        **cluster_resources("train_agent", long=True),
    params:
        job=command("train_agent"),
    shell:
        f"CUDA_VISIBLE_DEVICES= {RUN_JOB}"


rule download_agent:
    """Fetch a ready-trained warm-up agent. It is local, as a cluster's nodes may be offline."""
    output:
        update("results/agents/{agent}/published.pt"),
    log:
        "results/agents/{agent}/download_agent.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("download_agent"),
    shell:
        RUN_JOB


rule collect_shard:
    """Collect one shard of a split of a full Atari set."""
    input:
        agent=upstream("collect_shard", "agent"),
        earlier=upstream("collect_shard", "earlier"),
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
        shards=upstream("merge", "shards"),
    output:
        update("results/data/{data}/episodes.h5"),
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
    output:
        update("results/data/{data}/episodes.h5"),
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
        episodes=upstream("split", "episodes"),
        pretraining=upstream("split", "pretraining"),
    output:
        update("results/data/{data}/splits-{name}.json"),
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
        episodes=upstream("index_patches", "episodes"),
    output:
        update("results/data/{data}/patches-{name}.h5"),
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
