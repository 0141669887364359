"""Follows a running build through its files, and estimates the time that it has left."""

import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from contrastlab.jobs.graph import TRAINING_RULES, Job
from contrastlab.pipeline.activity import RunningJob, failure_of, running_jobs
from contrastlab.pipeline.build import Build

LONG_RULES = (*TRAINING_RULES, "train_decoder", "train_agent", "collect", "collect_shard", "probe")
MOST_START_SECONDS = 3


class BuildState(NamedTuple):
    done: int
    total: int
    running: list[tuple[Job, RunningJob]]
    failures: dict[str, str]
    """The cause of each, by its job's log."""
    seconds_left: float
    all_timed: bool
    """If not, some kinds of long job have not begun yet, and `seconds_left` leaves them out."""


class Monitor:
    def __init__(self, build: Build, files: Sequence[str]) -> None:
        build.assume_tuning_choices = True
        self._build, self._files = build, files
        self.pending = build.pending(files)
        self._total, self._most_at_once = len(self.pending), 1
        self._polled, self._idle = time.monotonic(), 0.0
        self._first_seen: dict[str, float] = {}
        self._seconds = defaultdict[tuple[str, ...], dict[str, float]](dict)
        """For each kind of job, how long each one took or is on course to take, by its log."""

    def poll(self) -> BuildState:
        notes, now = running_jobs(), time.monotonic()
        before, self.pending = self.pending, self._build.pending(self._files)
        self._total, unfinished = max(self._total, len(self.pending)), {j.log for j in self.pending}
        for job in (job for job in before if job.log not in unfinished):
            self._note_time(job, now - self._first_seen.get(job.log, now))
        running = [(job, notes[job.log]) for job in self.pending if job.log in notes]
        self._most_at_once = max(self._most_at_once, len(running))
        left: list[float | None] = []
        for job, note in running:
            elapsed = now - self._first_seen.setdefault(job.log, now)
            if note.seconds_left is not None:
                self._note_time(job, elapsed + note.seconds_left)
            expected = self._seconds[_kinds(job)[0]].get(job.log) or self._expected(job)
            left.append(None if expected is None else max(expected - elapsed, 0))
        longest = max(filter(None, left), default=0)

        waiting = [job for job in self.pending if job.log not in notes]
        failures = {job.log: cause for job in waiting if (cause := failure_of(job.log))}
        left += [self._expected(job) for job in waiting if job.log not in failures]
        # What the cores spend between jobs, as a mean for each.
        self._idle += (now - self._polled) * (self._most_at_once - len(running))
        self._polled, done = now, self._total - len(self.pending)
        between = min(self._idle / max(done, 1), MOST_START_SECONDS)
        work = sum(filter(None, left)) + between * len(waiting)
        seconds = max(work / self._most_at_once, longest)
        return BuildState(done, self._total, running, failures, seconds, None not in left)

    def _note_time(self, job: Job, seconds: float) -> None:
        for kind in _kinds(job):
            self._seconds[kind][job.log] = seconds

    def _expected(self, job: Job) -> float | None:
        """Returns the mean time of the most similar jobs so far."""
        for kind in _kinds(job):
            if timed := self._seconds[kind]:
                return fmean(timed.values())
        return None if job.rule in LONG_RULES else 0


def _kinds(job: Job) -> list[tuple[str, ...]]:
    """Returns the groups that a job belongs to, from the narrowest."""
    run = "/".join(job.output.split("/")[:3])
    return [(job.rule, job.step, run), (job.rule, job.step), (job.rule,)]
