"""What the Snakefile does around the jobs: before it plans them, before they start, and after."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from contrastlab.config.custom import CustomFunction
from contrastlab.config.machine import require_gpu, tune_allocator
from contrastlab.config.methods import BASE_OF
from contrastlab.config.sources import parse_overrides, read_yaml, user_settings
from contrastlab.errors import USER_ERRORS, ContrastlabError, error_message
from contrastlab.jobs.code_digest import source_checksum
from contrastlab.jobs.graph import Graph, Job, is_finished, result_name_in
from contrastlab.jobs.names import freeze_code
from contrastlab.jobs.specs import ImportedFramesSpec, ImportSpec, ProbeSpec, RunSpec
from contrastlab.pipeline.activity import RunningBuild, announce_build, failure_of
from contrastlab.pipeline.banner import banner
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.pipeline.estimate import cost_in_words, job_costs
from contrastlab.pipeline.folder import (
    delete_finished_checkpoints,
    error_file,
    link_scratch,
    lock_folder,
)
from contrastlab.pipeline.history import record_build
from contrastlab.pipeline.job_server import start_server
from contrastlab.pipeline.reruns import Reruns
from contrastlab.pipeline.snakemake_internals import Invocation, handle_sigterm_in_a_thread
from contrastlab.pipeline.stamps import mark_current, stamp_of
from contrastlab.pipeline.timings import slowness, work_of
from contrastlab.storage.checkpoints import FINISHED, SECONDS_BETWEEN
from contrastlab.storage.files import mark_of_import

MOST_CAUSES = 5


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Ends the build with one line, where Snakemake would print a traceback."""
    try:
        yield
    except USER_ERRORS as error:
        print(f"contrastlab: {error_message(error)}", file=sys.stderr)
        sys.exit(1)


class Session:
    """One Snakemake process. On a cluster, each job starts its own."""

    def __init__(self, called: Invocation) -> None:
        self.called, self._is_announced = called, not called.is_main
        for flags in (["--config", "-C"], ["--configfile", "--configfiles"]):
            if called.is_main and sum(word in flags for word in sys.argv) > 1:
                raise ContrastlabError(f"Snakemake reads only the last {flags[0]}: give it once")
        checksum, files = source_checksum(), map(read_yaml, called.config_files)
        self.build = build = Build(user_settings(*files, parse_overrides(called.config_pairs)))
        freeze_code(checksum, build.steps())
        tune_allocator()
        os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")  # for libraries such as Minari
        os.environ[SECONDS_BETWEEN] = str(60 * build.settings.checkpoint_minutes)
        self._jobs: dict[str, Job] = {}
        """Those in Snakemake's graph, by their outputs."""
        self._locks = list[object]()
        if called.is_main:
            link_scratch(build.settings.scratch)

    def job(self, path: str) -> Job:
        """Returns the job that makes `path`, and notes that this build asked for it."""
        if not self._is_announced:
            self._is_announced = True
            print(banner(self.build, self.called.targets or [DEFAULT_TARGET]), file=sys.stderr)
        with exit_on_user_error():
            if not self.called.shares_files:
                raise ContrastlabError(
                    "jobs keep their checkpoints, locks and code in folders that they share, so "
                    "an executor without a shared file system cannot run them: run contrastlab on "
                    "each machine, and join the results with contrastlab merge"
                )
            if path.startswith("results/experiments/"):
                self.build.output(f"experiments/{result_name_in(path)}")
            job = self.build.graph[path]
        self._jobs[job.output] = job
        return job

    def will_run(self, job: Job) -> bool:
        return not self.called.is_main or self._reruns.will_run(job)

    @cached_property
    def _reruns(self) -> Reruns:
        return Reruns(self.build.graph, self.called.targets, *self.called.forced())

    def on_start(self, cores: int | None) -> None:
        handle_sigterm_in_a_thread()
        settings, is_local = self.build.settings, self.called.runs_locally
        jobs = [job for job in self._jobs.values() if self.will_run(job)]
        with exit_on_user_error():
            if self.called.only_touches:
                self._locks.append(lock_folder())
                return
            if settings.device == "cuda" and is_local:  # a login node needs no GPU
                require_gpu()
            if settings.tensorboard and not find_spec("tensorboard"):
                raise ContrastlabError("tensorboard=true needs the extra: pip install tensorboard")
            self._locks.append(lock_folder())
            self._announce(jobs, cores)
            self._check_earlier_imports()
            self._try_custom_methods(jobs)
            self._note("started")
        self._server = start_server() if is_local else None
        for job in jobs:
            error_file(Path(job.log)).unlink(missing_ok=True)
            if is_finished(job):  # and so is forced, and must not find its work done
                Path(job.log).with_suffix(FINISHED).unlink(missing_ok=True)

    def on_success(self) -> None:
        if self._locks and self.called.only_touches:
            for job in (job for job in self._jobs.values() if job.rebuilt_when_stale):
                mark_current(job)
        elif self._locks:
            self._note("ended")
            delete_finished_checkpoints(self.build.graph)

    def on_error(self) -> None:
        """Repeats each distinct job error at the end, where Snakemake's output cannot bury it."""
        logs = sorted((job.log for job in self._jobs.values() if self.will_run(job)), reverse=True)
        causes = {cause: path for path in logs if self._locks and (cause := failure_of(path))}
        for cause, path in [*causes.items()][:MOST_CAUSES]:
            print(f"contrastlab: {cause} (from {path})", file=sys.stderr)
        if len(causes) > MOST_CAUSES:
            print("contrastlab: `contrastlab status` lists more failures", file=sys.stderr)

    @property
    def _outputs(self) -> list[str]:
        return sorted(job.spec.name for job in self._jobs.values() if job.rebuilt_when_stale)

    def _announce(self, jobs: list[Job], cores: int | None) -> None:
        tables = [job.output for job in jobs if job.rebuilt_when_stale]
        jobs = [*{job.output: job for job in [*self.build.foreseen(tables), *jobs]}.values()]
        is_large = self.build.settings.preset == "paper"
        costs = job_costs(jobs, self.build, slowness() if is_large else 1)
        if is_large:
            print(f"contrastlab: this build {cost_in_words(costs, cores)}", file=sys.stderr)
        seconds = {job.log: cost.seconds for job, cost in zip(jobs, costs, strict=True)}
        overrides = dict(self.build.loaded.overrides)
        announce_build(RunningBuild(overrides=overrides, outputs=self._outputs, seconds=seconds))

    def _check_earlier_imports(self) -> None:
        jobs = self.build.graph.upstream(self._jobs) if self.build.settings.datasets else ()
        for job in (job for job in jobs if isinstance(job.spec, ImportSpec | ImportedFramesSpec)):
            stored = Path(job.output)
            if stored.suffix == ".h5" and stored.exists() and not mark_of_import(stored).exists():
                # Imported only now, as the readers would slow every build's start.
                import_module("contrastlab.data.reimport").check_import(job.spec, stored)

    def _try_custom_methods(self, jobs: list[Job]) -> None:
        """Tries each on each data set, in another process, since this one must not import torch."""
        to_try = {
            (f"{found[0].file}:{found[0].name}", repr(found), job.inputs["episodes"]): job.output
            for job in jobs
            if job.rule != "score" and (found := _custom_code(job.spec))
        }
        if to_try:
            places = ", ".join(sorted({place for place, *_ in to_try}))
            print(f"contrastlab: trying {places} on a small sample", file=sys.stderr)
            given = json.dumps([self.build.loaded.overrides, [*to_try.values()]], default=str)
            command = [sys.executable, "-m", "contrastlab.pipeline.preflight"]
            if subprocess.run(command, input=given, text=True).returncode:
                sys.exit(1)

    def _note(self, event: Literal["started", "ended"]) -> None:
        record_build(event, self.build.settings.preset, self._outputs, self.build.loaded.overrides)


def _custom_code(spec: object) -> tuple[CustomFunction, object] | None:
    """Returns the user's code in a job and its base, or a frozen encoder and its weights."""
    match spec:
        case RunSpec(method=method) if method.code and method.part not in BASE_OF:
            return method.code, method.name
        case ProbeSpec(frozen=frozen, file=weights) if frozen:
            return frozen, weights
    return None


def command_of(job: Job, graph: Graph) -> list[str]:
    """Returns the arguments of job_process.py, except --threads and --log."""
    stamp = ["--stamp", stamp_of(job), "--made", *job.files] if job.rebuilt_when_stale else []
    return [job.step, job.arguments(), "--work", json.dumps(work_of(job, graph)), *stamp]
