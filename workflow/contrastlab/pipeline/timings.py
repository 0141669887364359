"""How much work a job is, and how long such work has taken: here, or on our reference machine."""

import csv
import math
import time
import timeit
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from contrastlab.jobs.graph import Graph, Job, result_name_in
from contrastlab.jobs.specs import AgentSpec, FullAtariSpec, RunSpec, SplitSpec
from contrastlab.storage.files import RESULTS

OWN_TIMINGS = RESULTS / "logs/timings.csv"
RECORDED_TIMINGS = Path(__file__).with_name("timings.csv")
"""In the reference machine's seconds. docs/running.md says how they were measured."""
REFERENCE_SECONDS = 0.005  # of `calibration` there
GUESSED_STATES = 20_000  # in a file that has not been read yet


class Work(NamedTuple):
    """Among jobs of one step and data set, time goes roughly as `amount` times `size`."""

    step: str
    data: str
    amount: float
    """How many states it goes through."""
    size: float
    """Of its network, or else 1."""


class Timing(NamedTuple):
    work: Work
    core_seconds: float


def work_of(job: Job, graph: Graph) -> Work:
    if isinstance(spec := job.spec, AgentSpec):
        return Work(job.step, spec.game, spec.a3c.steps, 1)
    read = [*job.needs("episodes"), *job.needs("train")]
    source = graph.specs[result_name_in(read[0])] if read else spec
    if not hasattr(source, "steps"):
        return Work(job.step, "", 1, 1)
    data, amount, size = getattr(source, "dataset", None) or source.game, states_in(source), 1.0
    if isinstance(source, FullAtariSpec) and not read:
        data += " at random" * (source.policy == "random")
        amount = len(source.shards[job.options["shard"]]) * (
            sum(source.rules.warmup) / 2 + source.steps
        )
    if training := getattr(spec, "training", None):
        amount *= training.epochs
    if isinstance(run := graph.specs.get(job.folder) if job.spec else None, RunSpec):
        sizes: dict[str, Any] = dict(run) | run.method.options
        if job.rule in ("train", "pretrain"):
            size = max(run.slots_shown, 1) * math.sqrt(
                sizes["channels"] * (sizes["width"] or sizes["channels"])
            )
            if isinstance(updates := sizes.get("updates"), int):
                amount = updates * sizes.get("batch_episodes", run.training.batch_size)
    return Work(job.step, data, amount, round(size, 1))


def states_in(source: Any) -> float:
    episodes = source.episodes if isinstance(source, SplitSpec) else 1
    return float(episodes * source.steps or GUESSED_STATES)


def note_timing(work: Work, core_seconds: float) -> None:
    with suppress(OSError):  # a full disk is for the job itself to report
        OWN_TIMINGS.parent.mkdir(parents=True, exist_ok=True)
        with OWN_TIMINGS.open("a", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow([*work, round(core_seconds, 2)])


def read_timings(path: Path) -> list[Timing]:
    """Skips a damaged line, as when two nodes have written at once."""
    timings = []
    for row in csv.reader(path.read_text("utf-8", "replace").splitlines() if path.exists() else []):
        with suppress(ValueError):
            step, data, amount, size, seconds = row
            timings.append(Timing(Work(step, data, float(amount), float(size)), float(seconds)))
    return timings


def slowness() -> float:
    """Returns how much longer this machine takes than the reference."""
    return calibration() / REFERENCE_SECONDS


def calibration() -> float:
    """Returns the seconds of a matrix product and of a sort, on one core, as a geometric mean."""
    import numpy as np  # only now, as every cluster job imports this module
    from threadpoolctl import threadpool_limits

    matrix = np.random.default_rng(0).random((512, 512), np.float32)
    tasks = (lambda: matrix @ matrix), (lambda: np.argsort(matrix[:64].ravel(), kind="stable"))
    with threadpool_limits(1):
        times = (
            timeit.repeat(task, timer=time.process_time, number=2, repeat=15) for task in tasks
        )
        return math.sqrt(math.prod(map(min, times)))
