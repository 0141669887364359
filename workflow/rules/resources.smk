# What a job asks of a cluster. On one machine only mem_mb counts, and only with --resources.
from contrastlab.settings.limits import data_mb

BASE_MB = 1500  # Python, PyTorch and the Snakemake around a cluster job


def asks(more_mb=lambda wildcards: 0, long=False, gpu=False):
    """A retry gets that much memory and time again. A `long` job continues from its checkpoint."""
    slurm, gpu = settings.slurm, gpu and settings.device != "cpu"
    minutes = slurm.minutes if long else -(-slurm.minutes // 4)
    chosen = {
        "slurm_account": slurm.account,
        "slurm_partition": slurm.gpu_partition if gpu else slurm.cpu_partition,
        "gpu": int(gpu),
    }
    return {
        "mem_mb": lambda wildcards, attempt: attempt * (BASE_MB + more_mb(wildcards)),
        "runtime": lambda wildcards, attempt: attempt * minutes,
        # As functions, or Snakemake would try a name as an expression.
        **{key: lambda wildcards, value=value: value for key, value in chosen.items() if value},
    }


def training_mb(wildcards):
    """The frames, and a step on the CPU, on which device=auto may fall back."""
    job = plan.runs[wildcards.run]
    rows = job.training.batch_size + (job.contrast and job.contrast.negatives or 0) // 3
    dense = job.extractor == "large" and not job.arithmetic.allows_fast_path
    return data_mb(splits[job.data]) + rows * (11 if dense else 4) * job.network.channels // 32


def frames_mb(job):
    """For a job of the second paper that holds all of its collection's frames."""
    return data_mb(infomax.collections[data_of(job)])
