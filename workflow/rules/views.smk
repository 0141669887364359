# Arrays for the figures that look inside a model.


rule embed:
    """A model's codes and maps of test states."""
    input:
        model=rules.train.output.model,
        episodes=lambda w: episodes_of(plan.views[w.view].data),
        once=once("embed"),
    output:
        "results/runs/{run}/seed{seed}/{view}.npz",
    log:
        "results/runs/{run}/seed{seed}/{view}.log",
    wildcard_constraints:
        view=one_of(name for name, job in plan.views.items() if not job.decoder),
    conda:
        CONDA_ENV
    resources:
        **asks(lambda w: 500),
    shell:
        "python -m contrastlab.steps.embed --model {input.model:q} --episodes {input.episodes:q}"
        " --out {output:q} --log {log:q}"


rule train_decoder:
    """Train a decoder on a frozen model's codes."""
    input:
        model=rules.train.output.model,
        episodes=lambda w: episodes_of(plan.runs[w.run].data),
        once=once("train_decoder"),
    output:
        decoder="results/runs/{run}/seed{seed}/{decoder}/decoder.pt",
        curve="results/runs/{run}/seed{seed}/{decoder}/loss.csv",
        record="results/runs/{run}/seed{seed}/{decoder}/run.json",
    log:
        "results/runs/{run}/seed{seed}/{decoder}/train.log",
    conda:
        CONDA_ENV
    threads: settings.threads
    resources:
        **asks(training_mb, long=True, gpu=True),
    params:
        device=settings.device,
        folder=subpath(output.decoder, parent=True),
        job=lambda w: plan.decoders[w.decoder].model_dump_json(),
    shell:
        "python -m contrastlab.steps.train_decoder --job {params.job:q} --model {input.model:q}"
        " --episodes {input.episodes:q} --seed {wildcards.seed} --device {params.device}"
        " --threads {threads} --out {params.folder:q} --log {log:q}"


rule decode:
    """A model's predictions, as frames."""
    input:
        model=rules.train.output.model,
        decoder=lambda w: f"results/runs/{w.run}/seed{w.seed}/{plan.views[w.view].decoder}/decoder.pt",
        episodes=lambda w: episodes_of(plan.views[w.view].data),
        once=once("decode"),
    output:
        "results/runs/{run}/seed{seed}/{view}.npz",
    log:
        "results/runs/{run}/seed{seed}/{view}.log",
    wildcard_constraints:
        view=one_of(name for name, job in plan.views.items() if job.decoder),
    conda:
        CONDA_ENV
    resources:
        **asks(),
    shell:
        "python -m contrastlab.steps.decode --model {input.model:q} --decoder {input.decoder:q}"
        " --episodes {input.episodes:q} --out {output:q} --log {log:q}"
