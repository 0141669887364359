"""What the Snakefile does around the jobs: before it plans them, before they start, and after."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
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
from contrastlab.jobs.graph import Job, is_finished, result_name_in
from contrastlab.jobs.names import freeze_code
from contrastlab.jobs.outputs import Output
from contrastlab.jobs.specs import (
    ImportedFramesSpec,
    ImportSpec,
    ProbeSpec,
    RunSpec,
)
from contrastlab.pipeline.activity import announce_build
from contrastlab.pipeline.banner import banner
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.pipeline.folder import (
    delete_finished_checkpoints,
    error_file,
    link_scratch,
    lock_folder,
)
from contrastlab.pipeline.history import record_build
from contrastlab.pipeline.job_server import start_server
from contrastlab.pipeline.slurm import follow_jobs_to_their_end
from contrastlab.pipeline.stamps import stamp_of
from contrastlab.storage.checkpoints import SECONDS_BETWEEN
from contrastlab.storage.files import mark_of_import


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Ends the build with one line, where Snakemake would print a traceback."""
    try:
        yield
    except USER_ERRORS as error:
        print(f"contrastlab: {error_message(error)}", file=sys.stderr)
        sys.exit(1)


class Session:
    """One Snakemake process. On a cluster, each job starts its own, with `is_main` false."""

    def __init__(
        self,
        files: Iterable[Path],
        pairs: Iterable[str],
        targets: Callable[[], Collection[str]],
        is_main: bool,
    ) -> None:
        """`files` and `pairs` are --configfile and --config. Snakemake's reading drops quotes.

        `targets` is a function, since Snakemake sets them after it has read the Snakefile.
        """
        self._unannounced_targets = targets if is_main else None
        for flags in (["--config", "-C"], ["--configfile", "--configfiles"]) if is_main else ():
            if sum(word in flags for word in sys.argv) > 1:
                raise ContrastlabError(f"Snakemake reads only the last {flags[0]}: give it once")
        checksum = source_checksum()
        self.build = build = Build(user_settings(*map(read_yaml, files), parse_overrides(pairs)))
        freeze_code(checksum, build.steps())
        tune_allocator()
        os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")  # for libraries such as Minari
        os.environ[SECONDS_BETWEEN] = str(60 * build.settings.checkpoint_minutes)
        self._logs, self._outputs, self._locks = set[str](), set[str](), list[object]()
        self._asked = set[str]()
        self._to_try: dict[tuple[str, ...], str] = {}
        """For each of the user's methods and each data set, the output of one unfinished job."""
        if is_main:
            follow_jobs_to_their_end()
            link_scratch(build.settings.scratch)

    def job(self, path: str) -> Job:
        """Returns the job that makes `path`, and notes that this build asked for it."""
        if targets := self._unannounced_targets:
            self._unannounced_targets = None
            print(banner(self.build, targets() or [DEFAULT_TARGET]), file=sys.stderr)
        with exit_on_user_error():
            if path.startswith("results/experiments/"):
                self.build.output(f"experiments/{result_name_in(path)}")
            job = self.build.graph[path]
        self._logs.add(job.log)
        self._asked.add(path)
        if isinstance(job.spec, Output):
            self._outputs.add(job.spec.name)
        elif job.rule != "score" and (found := _custom_code(job.spec)) and not is_finished(job):
            place = f"{found[0].file}:{found[0].name}"
            self._to_try[place, repr(found), str(job.inputs["episodes"])] = job.output
        return job

    def on_start(self, runs_locally: bool) -> None:
        _handle_sigterm_in_a_thread()
        with exit_on_user_error():
            if self.build.settings.device == "cuda" and runs_locally:  # a login node needs no GPU
                require_gpu()
            if self.build.settings.tensorboard and not find_spec("tensorboard"):
                raise ContrastlabError("tensorboard=true needs the extra: pip install tensorboard")
            self._locks.append(lock_folder())
            self._check_earlier_imports()
            self._try_custom_methods()
            self._note("started")
            announce_build(self.build.loaded.overrides, self._outputs)
        self._server = start_server() if runs_locally else None
        for path in self._logs:
            error_file(Path(path)).unlink(missing_ok=True)

    def on_success(self) -> None:
        if self._locks:
            self._note("ended")
            delete_finished_checkpoints(self.build.graph)

    def on_error(self) -> None:
        """Repeats each distinct job error at the end, where Snakemake's output cannot bury it."""
        causes: dict[str, str] = {}
        for path in sorted(self._logs) if self._locks else ():
            if (file := error_file(Path(path))).exists():
                causes.setdefault(file.read_text(encoding="utf-8"), path)
        for cause, path in causes.items():
            print(f"contrastlab: {cause} (from {path})", file=sys.stderr)

    def _check_earlier_imports(self) -> None:
        jobs = self.build.graph.upstream(self._asked) if self.build.settings.datasets else ()
        for job in (job for job in jobs if isinstance(job.spec, ImportSpec | ImportedFramesSpec)):
            stored = Path(job.output)
            if stored.suffix == ".h5" and stored.exists() and not mark_of_import(stored).exists():
                # Imported only now, as the readers would slow every build's start.
                import_module("contrastlab.data.reimport").check_import(job.spec, stored)

    def _try_custom_methods(self) -> None:
        """In a process of its own, since this one must not import torch."""
        if self._to_try:
            places = ", ".join(sorted({place for place, *_ in self._to_try}))
            print(f"contrastlab: trying {places} on a small sample", file=sys.stderr)
            given = json.dumps([self.build.loaded.overrides, [*self._to_try.values()]], default=str)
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


def command_of(job: Job) -> list[str]:
    """Returns the arguments of job_process.py, except --threads and --log."""
    stamp = ["--stamp", stamp_of(job), "--made", *job.rebuilt] if job.rebuilt else []
    return [job.step, job.arguments(), *stamp]


def _handle_sigterm_in_a_thread() -> None:
    """Avoids a deadlock: Snakemake's handler takes a lock that the interrupted code may hold."""
    handler = signal.getsignal(signal.SIGTERM)
    if callable(handler) and threading.current_thread() is threading.main_thread():
        signal.signal(
            signal.SIGTERM,
            lambda *arguments: threading.Thread(
                target=handler, args=arguments, daemon=True
            ).start(),
        )
