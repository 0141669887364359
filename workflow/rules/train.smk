# Each job trains one model at one seed.

# These tell apart the rules whose logs have the same paths.
ENCODER_RUNS = planned_outputs_regex("pretrain", "folder")
DECODERS = "decoder-[^/]+"


rule train:
    """Train a world model."""
    input:
        inputs("train"),
    output:
        "results/runs/{run}/seed{seed}/model.pt",
    log:
        training_logs("results/runs/{run}/seed{seed}"),
    wildcard_constraints:
        run=any_name_but(ENCODER_RUNS),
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
        inputs("pretrain"),
    output:
        "results/runs/{run}/seed{seed}/encoder.pt",
    log:
        training_logs("results/runs/{run}/seed{seed}"),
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
        inputs("train_supervised"),
    output:
        "results/runs/{run}/seed{seed}/{name}/predictions.npz",
    log:
        training_logs("results/runs/{run}/seed{seed}/{name}"),
    wildcard_constraints:
        name=any_name_but(DECODERS),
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
        inputs("train_decoder"),
    output:
        "results/runs/{run}/seed{seed}/{name}/decoder.pt",
    log:
        training_logs("results/runs/{run}/seed{seed}/{name}"),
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
