# Each job trains one model at one seed.


rule train:
    """Train a world model."""
    input:
        inputs("train"),
    output:
        "results/runs/{run}/seed{seed}/model.pt",
    log:
        "results/runs/{run}/seed{seed}/train.log",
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
        inputs("pretrain"),
    output:
        "results/runs/{run}/seed{seed}/encoder.pt",
    log:
        "results/runs/{run}/seed{seed}/train.log",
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
        inputs("train_supervised"),
    output:
        "results/runs/{run}/seed{seed}/{name}/predictions.npz",
    log:
        "results/runs/{run}/seed{seed}/{name}/train.log",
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
        inputs("train_decoder"),
    output:
        "results/runs/{run}/seed{seed}/{name}/decoder.pt",
    log:
        "results/runs/{run}/seed{seed}/{name}/train.log",
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("train_decoder", long=True, gpu=True),
    params:
        job=command("train_decoder"),
    shell:
        RUN_JOB
