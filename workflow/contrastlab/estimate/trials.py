"""Chooses the trial of each job, and runs each distinct trial once."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from contrastlab.estimate import cswm, infomax, samples
from contrastlab.estimate.pending import Pending
from contrastlab.estimate.samples import Source, name_of, sized, steps_of, take_sample
from contrastlab.estimate.timing import Cost, starting
from contrastlab.isolated import fresh_process
from contrastlab.progress import Progress, log
from contrastlab.settings.bvsdim.jobs import EncoderSpec, ProbeSpec, SupervisedSpec
from contrastlab.settings.bvsdim.plan import Plan as InfoMaxPlan
from contrastlab.settings.jobs import (
    AgentSpec,
    CodeProbeSpec,
    DecoderSpec,
    FullAtariSpec,
    RankingSpec,
    WorldModelSpec,
)
from contrastlab.settings.plan import Plan

T = TypeVar("T")

MOST_AT_ONCE = 4  # trials: enough to slow each other as jobs do, and few enough for the memory
SAFE_RATE = 1e-4


class Trial(NamedTuple):
    """`work` takes `source` and its sample, if there is one, and gives a `Cost`."""

    work: "partial[Cost]"
    source: Source | None = None
    batch_size: int = 0


def trial_of(job: Pending, plan: Plan, second: InfoMaxPlan) -> Trial | None:
    """None for a small job, whose cost is that of starting."""
    settings, splits, told = plan.settings, plan.data.splits, job.flags.get("job", "")
    match job.step:
        case "train_agent":
            return Trial(partial(samples.agent_training, AgentSpec.model_validate_json(told)))
        case "collect":
            whole = FullAtariSpec.model_validate_json(told)
            shard = {"episodes": len(whole.shards[int(job.flags["shard"])])}
            return Trial(partial(samples.collecting), whole.model_copy(update=shard))
        case "collect_grid" | "collect_short" | "collect_gym" | "import_episodes":
            return Trial(partial(samples.collecting), splits[job.folder("out")])
        case "collect_long" | "collect_gym_long" | "import_frames":
            return Trial(partial(samples.collecting), second.collections[job.folder("out")])
        case "index_patches":
            run = next(run for run in plan.runs.values() if run.data == job.folder("out"))
            return Trial(partial(cswm.indexing, run.extractor), splits[run.data])
        case "train_cswm" | "train_autoencoder":
            run = _run(job, plan)
            work = partial(cswm.training, run, settings)
            return Trial(work, splits[run.data], run.training.batch_size)
        case "train_decoder":
            run, decoder = _run(job, plan), DecoderSpec.model_validate_json(told)
            return Trial(partial(cswm.decoding, decoder, run, settings), splits[run.data])
        case "score":
            scoring = RankingSpec.model_validate_json(told)
            return Trial(partial(cswm.scoring, scoring, _run(job, plan)), splits[scoring.data])
        case "probe_codes":
            probing = CodeProbeSpec.model_validate_json(told)
            return Trial(partial(cswm.probing, probing, _run(job, plan)), splits[probing.train])
        case "pretrain":
            work = partial(infomax.pretraining, EncoderSpec.model_validate_json(told), settings)
        case "train_supervised":
            work = partial(infomax.supervision, SupervisedSpec.model_validate_json(told), settings)
        case "probe" if schedule := ProbeSpec.model_validate_json(told).training:
            work = partial(infomax.probing, schedule, settings)
        case _:
            return None
    return Trial(work, second.collections[job.folder("episodes")])


def _run(job: Pending, plan: Plan) -> WorldModelSpec:
    """Runs that differ only in their rate cost the same."""
    run = plan.runs[job.folder("out")]
    return run.at(run.training.batch_size, SAFE_RATE)


def costs(jobs: Sequence[Pending], plan: Plan, second: InfoMaxPlan, cores: int) -> list[Cost]:
    trials = [trial_of(job, plan, second) for job in jobs]
    distinct = {repr(trial): trial for trial in trials if trial}
    at_once = max(min(cores, os.cpu_count() or 1, MOST_AT_ONCE) // plan.settings.threads, 1)

    with tempfile.TemporaryDirectory() as folder:
        sampling = _samplings(list(distinct.values()), Path(folder))
        taken = _in_processes("sample", sampling, at_once)
        works = {
            key: partial(work, sized(source, one := taken[name_of(source)]), one)
            if source
            else work
            for key, (work, source, _) in distinct.items()
        }
        found = _in_processes("trial", works, at_once)
    steps = dict.fromkeys(job.step for job in jobs)
    with ThreadPoolExecutor(at_once) as threads:
        starts = dict(zip(steps, threads.map(starting, steps), strict=True))

    own = [found[repr(trial)] if trial else Cost(0) for trial in trials]
    return [c._replace(seconds=c.seconds + starts[j.step]) for c, j in zip(own, jobs, strict=True)]


def _samplings(trials: list[Trial], folder: Path) -> dict[str, Callable[[], samples.Sample]]:
    """For each data set: from its largest split, and for its largest batch."""
    sources, batches = dict[str, Source](), dict[str, int]()
    for _, source, batch_size in trials:
        if source:
            name = name_of(source)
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
