# Each job trains one model at one seed.

# These tell apart the rules whose curves have the same paths.
ENCODER_RUNS = planned_outputs_regex("pretrain", "folder")
DECODERS = "decoder-[^/]+"


rule train:
    """Train a world model."""
    input:
        episodes=upstream("train", "episodes"),
        patches=upstream("train", "patches"),
        validation=upstream("train", "validation"),
        stale=when_stale("train"),
    output:
        trained("results/runs/{run}/seed{seed}/model.pt"),
    log:
        "results/runs/{run}/seed{seed}/train.log",
    wildcard_constraints:
        run=f"(?!(?:{ENCODER_RUNS})/)[^/]+",
    priority: begun_first("train")
    group:
        seeds_together("train", SEEDS_PER_GPU)
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("train", long=True, gpu=True),
    params:
        job=command("train"),
    shell:
        RUN_JOB


rule pretrain:
    """Train an encoder without labels."""
    input:
        episodes=upstream("pretrain", "episodes"),
        splits=upstream("pretrain", "splits"),
        stale=when_stale("pretrain"),
    output:
        trained("results/runs/{run}/seed{seed}/encoder.pt"),
    log:
        "results/runs/{run}/seed{seed}/train.log",
    wildcard_constraints:
        run=ENCODER_RUNS,
    priority: begun_first("pretrain")
    group:
        seeds_together("pretrain", SEEDS_PER_GPU)
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("pretrain", long=True, gpu=True),
    params:
        job=command("pretrain"),
    shell:
        RUN_JOB


rule train_supervised:
    """Train an encoder on the labels of one variable."""
    input:
        episodes=upstream("train_supervised", "episodes"),
        splits=upstream("train_supervised", "splits"),
        stale=when_stale("train_supervised"),
    output:
        trained("results/runs/{run}/seed{seed}/{name}/predictions.npz"),
    log:
        "results/runs/{run}/seed{seed}/{name}/train.log",
    wildcard_constraints:
        name=f"(?!{DECODERS}/)[^/]+",
    priority: begun_first("train_supervised")
    group:
        seeds_together("train_supervised", SEEDS_PER_GPU)
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("train_supervised", long=True, gpu=True),
    params:
        job=command("train_supervised"),
    shell:
        RUN_JOB


rule train_decoder:
    """Train a decoder on a frozen world model's codes."""
    input:
        model=upstream("train_decoder", "model"),
        episodes=upstream("train_decoder", "episodes"),
        stale=when_stale("train_decoder"),
    output:
        trained("results/runs/{run}/seed{seed}/{name}/decoder.pt"),
    log:
        "results/runs/{run}/seed{seed}/{name}/train.log",
    wildcard_constraints:
        name=DECODERS,
    priority: begun_first("train_decoder")
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("train_decoder", long=True, gpu=True),
    params:
        job=command("train_decoder"),
    shell:
        RUN_JOB
