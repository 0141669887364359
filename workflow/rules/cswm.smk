PATCHES_ID = named("patches", "index_patches").removeprefix("patches-")


rule index_patches:
    """Number a training split's distinct patches, for all of its runs."""
    input:
        episodes_of("{data}"),
        once=once("index_patches"),
    output:
        f"results/data/{{data}}/patches-{{extractor}}-{PATCHES_ID}.h5",
    log:
        f"results/data/{{data}}/logs/patches-{{extractor}}-{PATCHES_ID}.log",
    wildcard_constraints:
        data=one_of(splits),
        extractor="small|medium",
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 2 * data_mb(splits[w.data])),
    shell:
        "python -m contrastlab.steps.index_patches --extractor {wildcards.extractor}"
        " --episodes {input:q} --out {output:q} --log {log:q}"


rule train:
    """Train one model at one seed."""
    input:
        episodes=lambda w: episodes_of(plan.runs[w.run].data),
        patches=patches_of,
        once=once("train"),
    output:
        model="results/runs/{run}/seed{seed}/model.pt",
        curve="results/runs/{run}/seed{seed}/loss.csv",
        record="results/runs/{run}/seed{seed}/run.json",
    log:
        "results/runs/{run}/seed{seed}/train.log",
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **asks(training_mb, long=True, gpu=True),
    params:
        device=settings.device,
        folder=subpath(output.model, parent=True),
        step=lambda w: plan.runs[w.run].step,
        job=lambda w: plan.runs[w.run].model_dump_json(),
    shell:
        "python -m contrastlab.steps.{params.step} --job {params.job:q} --episodes {input.episodes:q}"
        " --patches {input.patches:q} --seed {wildcards.seed} --device {params.device}"
        " --threads {threads} --out {params.folder:q} --log {log:q}"


rule score:
    """Rank one model's predictions."""
    input:
        model=rules.train.output.model,
        episodes=lambda w: episodes_of(plan.scorings[w.scoring].data),
        once=once("score"),
    output:
        "results/runs/{run}/seed{seed}/scores-{scoring}.csv",
    log:
        "results/runs/{run}/seed{seed}/scores-{scoring}.log",
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 500),
    params:
        job=lambda w: plan.scorings[w.scoring].model_dump_json(),
    shell:
        "python -m contrastlab.steps.score --job {params.job:q} --model {input.model:q}"
        " --episodes {input.episodes:q} --out {output:q} --log {log:q}"


checkpoint tune:
    """Choose a batch size and learning rate on validation episodes."""
    input:
        candidates_of,
        once=once("tune"),
    output:
        "results/tunings/{tuning}/choice.json",
    log:
        "results/tunings/{tuning}/tune.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        job=lambda w: plan.tunings[w.tuning].model_dump_json(),
    shell:
        "python -m contrastlab.steps.tune --job {params.job:q} --scores {input:q}"
        " --out {output:q} --log {log:q}"
