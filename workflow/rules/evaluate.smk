# From trained models to per-seed scores, and to the arrays that figures draw.


rule score:
    """Compute a world model's ranking or probe scores, or score a baseline that has no probe."""
    input:
        model=upstream("score", "model"),
        episodes=upstream("score", "episodes"),
        train=upstream("score", "train"),
        test=upstream("score", "test"),
        splits=upstream("score", "splits"),
        pretraining=upstream("score", "pretraining"),
        predictions=upstream("score", "predictions"),
    output:
        update("results/runs/{run}/seed{seed}/{name}.csv"),
    log:
        "results/runs/{run}/seed{seed}/{name}.log",
    wildcard_constraints:
        name=planned_outputs_regex("score", "stem"),
    priority: SCORING_PRIORITY
    group:
        seeds_together("score", SHORT_JOBS_TOGETHER)
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("score"),
    params:
        job=command("score"),
    shell:
        RUN_JOB


rule probe:
    """Train and score the linear probes of an encoder, or of an untrained baseline."""
    input:
        model=upstream("probe", "model"),
        episodes=upstream("probe", "episodes"),
        splits=upstream("probe", "splits"),
    output:
        update("results/runs/{run}/seed{seed}/{name}.csv"),
    log:
        "results/runs/{run}/seed{seed}/{name}.log",
    wildcard_constraints:
        name=planned_outputs_regex("probe", "stem"),
    priority: SCORING_PRIORITY
    group:
        seeds_together("probe", SHORT_JOBS_TOGETHER)
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **cluster_resources("probe", long=True, gpu=True),
    params:
        job=command("probe"),
    shell:
        RUN_JOB


checkpoint tune:
    """Choose a batch size and learning rate on validation episodes."""
    input:
        scores=upstream("tune", "scores"),
    output:
        update("results/tunings/{tuning}/choice.json"),
    log:
        "results/tunings/{tuning}/tune.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=command("tune"),
    shell:
        RUN_JOB


rule embed:
    """Store a world model's latent codes of test states, or its decoded predictions."""
    input:
        model=upstream("embed", "model"),
        decoder=upstream("embed", "decoder"),
        episodes=upstream("embed", "episodes"),
    output:
        update("results/runs/{run}/seed{seed}/{name}.npz"),
    log:
        "results/runs/{run}/seed{seed}/{name}.log",
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("embed"),
    params:
        job=command("embed"),
    shell:
        RUN_JOB


rule sample_views:
    """Store each method's views of the same frames."""
    input:
        episodes=upstream("sample_views", "episodes"),
        splits=upstream("sample_views", "splits"),
    output:
        update("results/data/{data}/views-{name}.npz"),
    log:
        "results/data/{data}/logs/views-{name}.log",
    conda:
        CONDA_ENV
    resources:
        **cluster_resources("sample_views"),
    params:
        job=command("sample_views"),
    shell:
        RUN_JOB
