"""Estimates what the pending jobs cost. Each distinct trial runs once, in a process of its own."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from contrastlab.jobs.graph import Job, result_name_in
from contrastlab.jobs.specs import RunSpec
from contrastlab.pipeline import trials
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.samples import (
    DataSample,
    Source,
    sample_name,
    steps_of,
    take_sample,
    with_true_size,
)
from contrastlab.pipeline.timing import Cost, fresh_process, start_seconds
from contrastlab.progress import Progress, log

T = TypeVar("T")

MAX_PARALLEL_TRIALS = (
    4  # parallel trials: enough for realistic contention, few enough to fit in memory
)
TRIAL_LEARNING_RATE = 1e-4


class Trial(NamedTuple):
    """`work` takes `source` and its sample, if there is one, and gives a `Cost`."""

    work: "partial[Cost]"
    source: Source | None = None
    batch_size: int = 0


class Total(NamedTuple):
    jobs: int
    core_hours: float
    largest_job_gb: float
    disk_gb: float

    @classmethod
    def of(cls, costs: Sequence[Cost]) -> "Total":
        return cls(
            len(costs),
            sum(cost.seconds * cost.cores for cost in costs) / 3600,
            max((cost.memory_mb for cost in costs), default=0) / 1000,
            sum(cost.disk_mb for cost in costs) / 1000,
        )


def trial_of(job: Job, build: Build) -> Trial | None:
    """Returns the job's timing trial, or None for a small job that costs only its start-up."""
    settings, specs, spec = build.settings, build.graph.specs, job.spec
    read = job.inputs.get("episodes") or job.inputs.get("train")
    source = specs[result_name_in(str(read))] if read else None
    run: Any = specs[job.folder] if job.output.startswith("results/runs/") else None
    if isinstance(run, RunSpec):  # the learning rate does not affect the cost
        run = run.with_hyperparameters(run.training.batch_size, TRIAL_LEARNING_RATE)
    match job.rule, job.step:
        case "train_agent", _:
            return Trial(partial(trials.try_agent, spec))
        case "collect_shard", _:
            shard = {"episodes": len(spec.shards[job.options["shard"]])}
            return Trial(partial(trials.try_collecting), spec.model_copy(update=shard))
        case "collect", _:
            return Trial(partial(trials.try_collecting), spec)
        case "index_patches", _:
            work = partial(trials.try_indexing, job.options["extractor"])
        case "train", _:
            return Trial(
                partial(trials.try_training, run, settings), source, spec.training.batch_size
            )
        case "train_decoder", _:
            work = partial(trials.try_decoder, spec, run, settings)
        case _, "score":
            work = partial(trials.try_ranking, spec, run)
        case _, "plan":
            return Trial(partial(trials.try_planning, spec, run), specs[run.data])
        case _, "probe_codes":
            work = partial(trials.try_code_probe, spec, run)
        case "pretrain", _:
            work = partial(trials.try_training, spec, settings)
        case "train_supervised", _:
            work = partial(trials.try_supervised, spec, settings)
        case "probe", _ if spec.training:
            work = partial(trials.try_probe, spec, settings)
        case _:
            return None
    return Trial(work, source)


def job_costs(jobs: Sequence[Job], build: Build, cores: int) -> list[Cost]:
    wanted = [trial_of(job, build) for job in jobs]
    distinct = {repr(trial): trial for trial in wanted if trial}
    at_once = max(min(cores, os.cpu_count() or 1, MAX_PARALLEL_TRIALS) // build.settings.threads, 1)
    with tempfile.TemporaryDirectory() as folder:
        samples = _in_processes(
            "sample", _sample_collectors([*distinct.values()], Path(folder)), at_once
        )
        works: dict[str, Callable[[], Cost]] = {}
        for key, (work, source, _) in distinct.items():
            sample = source and samples[sample_name(source)]
            works[key] = (
                partial(work, with_true_size(source, sample), sample) if source and sample else work
            )
        found = _in_processes("trial", works, at_once)
    steps = dict.fromkeys(job.step for job in jobs)
    with ThreadPoolExecutor(at_once) as threads:
        starts = dict(zip(steps, threads.map(start_seconds, steps), strict=True))
    costs = [found[repr(trial)] if trial else Cost(0) for trial in wanted]
    return [
        c._replace(seconds=c.seconds + starts[j.step]) for c, j in zip(costs, jobs, strict=True)
    ]


def wall_hours(costs: Sequence[Cost], cores: int, gpu_slots: int) -> float:
    """Returns wall-clock hours: the maximum of the CPU load, the GPU load and the longest job."""
    on_gpu = sum(cost.seconds for cost in costs if cost.on_gpu) / max(gpu_slots, 1)
    longest = max((cost.seconds for cost in costs), default=0)
    return max(Total.of(costs).core_hours / cores, on_gpu / 3600, longest / 3600)


def peak_memory_gb(costs: Sequence[Cost], cores: int) -> float:
    """Returns the memory needed if the largest jobs run at the same time."""
    total = 0.0
    for cost in sorted(costs, key=lambda cost: cost.memory_mb, reverse=True):
        if cores > 0:
            total, cores = total + cost.memory_mb, cores - cost.cores
    return total / 1000


def _sample_collectors(wanted: list[Trial], folder: Path) -> dict[str, Callable[[], DataSample]]:
    """Returns a function per data set that samples its largest split, for its largest batch."""
    sources, batches = dict[str, Source](), dict[str, int]()
    for _, source, batch_size in wanted:
        if source:
            name = sample_name(source)
            sources[name] = max(sources.get(name, source), source, key=steps_of)
            batches[name] = max(batches.get(name, 0), batch_size)
    return {name: partial(take_sample, sources[name], batches[name], folder) for name in sources}


def _in_processes(unit: str, works: Mapping[str, Callable[[], T]], at_once: int) -> dict[str, T]:
    def alone(work: Callable[[], T]) -> T:
        with fresh_process() as process:
            return process.submit(work).result()

    log.info("%d %s(s) to go", len(works), unit)
    progress, results = Progress(unit, len(works)), {}
    with ThreadPoolExecutor(at_once) as threads:
        for key, result in zip(works, threads.map(alone, works.values()), strict=True):
            results[key] = result
            progress.update(len(results))
    return results
