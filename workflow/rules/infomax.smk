rule collect_long:
    """Collect or import frames for pretraining or for probing."""
    input:
        once=once("collect_long"),
    output:
        "results/data/{collection}/episodes.h5",
    log:
        "results/data/{collection}/logs/collect.log",
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 1000, long=True),
    params:
        step=lambda w: infomax.collections[w.collection].step,
        job=lambda w: infomax.collections[w.collection].model_dump_json(),
    shell:
        "python -m contrastlab.steps.{params.step} --job {params.job:q} --out {output:q}"
        " --log {log:q}"


rule divide:
    """Choose a collection's splits, and what its probes are scored on."""
    input:
        rules.collect_long.output,
        once=once("divide"),
    output:
        "results/data/{collection}/{division}.json",
    log:
        "results/data/{collection}/logs/{division}.log",
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 500),
    params:
        job=lambda w: infomax.divisions[w.division].model_dump_json(),
        setting=lambda w: infomax.min_frames_key(w.division),
    shell:
        "python -m contrastlab.steps.divide --job {params.job:q} --episodes {input:q}"
        " --setting {params.setting} --out {output:q} --log {log:q}"


rule pretrain:
    """Train one encoder at one seed, without labels."""
    input:
        unpack(lambda w: divided(infomax.encoders[w.encoder])),
        once=once("pretrain"),
    output:
        encoder="results/runs/{encoder}/seed{seed}/encoder.pt",
        curve="results/runs/{encoder}/seed{seed}/loss.csv",
        record="results/runs/{encoder}/seed{seed}/run.json",
    log:
        "results/runs/{encoder}/seed{seed}/train.log",
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **asks(lambda w: frames_mb(infomax.encoders[w.encoder]), long=True, gpu=True),
    params:
        device=settings.device,
        folder=subpath(output.encoder, parent=True),
        job=lambda w: infomax.encoders[w.encoder].model_dump_json(),
    shell:
        "python -m contrastlab.steps.pretrain --job {params.job:q} --episodes {input.episodes:q}"
        " --splits {input.splits:q} --seed {wildcards.seed} --device {params.device}"
        " --threads {threads} --out {params.folder:q} --log {log:q}"


rule probe:
    """Train and score the linear probes of one encoder, or of a baseline that has none."""
    input:
        unpack(lambda w: divided(infomax.probes[w.probe])),
        encoder=encoder_of,
        once=once("probe"),
    output:
        "results/runs/{probed}/seed{seed}/{probe}.csv",
    log:
        "results/runs/{probed}/seed{seed}/{probe}.log",
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **asks(lambda w: 500, long=True, gpu=True),
    params:
        device=settings.device,
        job=lambda w: infomax.probes[w.probe].model_dump_json(),
    shell:
        "python -m contrastlab.steps.probe --job {params.job:q} --encoder {input.encoder:q}"
        " --episodes {input.episodes:q} --splits {input.splits:q} --seed {wildcards.seed}"
        " --device {params.device} --threads {threads} --out {output:q} --log {log:q}"


rule train_supervised:
    """Train an encoder on the labels of one variable."""
    input:
        unpack(lambda w: divided(infomax.supervised[w.supervised])),
        once=once("train_supervised"),
    output:
        predictions="results/runs/{supervised}/seed{seed}/{variable}/predictions.npz",
        curve="results/runs/{supervised}/seed{seed}/{variable}/loss.csv",
        record="results/runs/{supervised}/seed{seed}/{variable}/run.json",
    log:
        "results/runs/{supervised}/seed{seed}/{variable}/train.log",
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **asks(lambda w: frames_mb(infomax.supervised[w.supervised]), long=True, gpu=True),
    params:
        device=settings.device,
        folder=subpath(output.predictions, parent=True),
        job=lambda w: infomax.supervised[w.supervised].model_dump_json(),
    shell:
        "python -m contrastlab.steps.train_supervised --job {params.job:q}"
        " --variable {wildcards.variable} --episodes {input.episodes:q} --splits {input.splits:q}"
        " --seed {wildcards.seed} --device {params.device} --threads {threads}"
        " --out {params.folder:q} --log {log:q}"


rule score_supervised:
    """Score the supervised encoders of all of a game's variables."""
    input:
        unpack(lambda w: divided(infomax.supervised[w.supervised])),
        predictions=predictions_of,
        once=once("score_supervised"),
    output:
        f"results/runs/{{supervised}}/seed{{seed}}/{infomax.supervised_scores}.csv",
    log:
        f"results/runs/{{supervised}}/seed{{seed}}/{infomax.supervised_scores}.log",
    priority: SCORES_FIRST
    conda:
        CONDA_ENV
    resources:
        **asks(),
    shell:
        "python -m contrastlab.steps.score_supervised --predictions {input.predictions:q}"
        " --episodes {input.episodes:q} --splits {input.splits:q} --out {output:q} --log {log:q}"


rule sample_views:
    """Each method's views of the same frames."""
    input:
        unpack(lambda w: divided(infomax.samples[w.sample])),
        once=once("sample_views"),
    output:
        "results/data/{collection}/{sample}.npz",
    log:
        "results/data/{collection}/logs/{sample}.log",
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: frames_mb(infomax.samples[w.sample])),
    params:
        job=lambda w: infomax.samples[w.sample].model_dump_json(),
    shell:
        "python -m contrastlab.steps.sample_views --job {params.job:q} --episodes {input.episodes:q}"
        " --splits {input.splits:q} --out {output:q} --log {log:q}"
