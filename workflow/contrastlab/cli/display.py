"""Shows a running build from Snakemake's events: live in a terminal, or as lines in a pipe."""

import logging
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from contrastlab.pipeline.activity import QUIET, RunningJob, failure_of, running_build, running_jobs
from contrastlab.pipeline.folder import error_file
from contrastlab.progress import clock
from contrastlab.storage.files import RESULTS

SNAKEMAKE_LOG = RESULTS / "logs/snakemake.log"
MOST_JOBS_SHOWN, MOST_MESSAGES = 12, 5
PLAIN_LINES = 10  # in a pipe: one for each tenth of the jobs
SECONDS_OF_SILENCE = 60  # and one after this long without any, or a fifth of the time so far
TRUSTED_SECONDS = 10  # the estimate counts for as much as so many that were measured


class Started(NamedTuple):
    rule: str
    log: str
    began: float
    estimate: float


class Display:
    def __init__(self) -> None:
        os.environ[QUIET] = "1"
        SNAKEMAKE_LOG.parent.mkdir(parents=True, exist_ok=True)
        self._file = SNAKEMAKE_LOG.open("w", encoding="utf-8", buffering=1)
        self._console, self._began = Console(stderr=True), time.monotonic()
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._done = self._total = self._failed = self._most_at_once = self._warnings = 0
        self._started: dict[int, Started] = {}
        self._waiting: dict[str, float] | None = None
        self._taken = self._estimated = float(TRUSTED_SECONDS)
        self._errors: list[str] = []
        """Snakemake's own. They are shown at the end, unless a job has said why it failed."""
        self._is_explained, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def take(self, record: logging.LogRecord, text: str) -> None:
        print(text, file=self._file)
        facts: dict[str, Any] = vars(record)
        match str(facts.get("event")):
            case "job_info" if facts["log"]:
                self._start(facts["jobid"], facts["rule_name"], facts["log"][0])
            case "job_finished" if job := self._started.pop(facts["job_id"], None):
                self._taken += time.monotonic() - job.began
                self._estimated += job.estimate
                self._repeat_warnings(job.log)
            case "progress":
                self._done, self._total = facts["done"], facts["total"]
            case "job_error" | "group_error":
                for one in facts.get("job_error_info", [facts]):
                    job = self._started.pop(one["jobid"], None)
                    said_why = bool(job and error_file(Path(job.log)).exists())
                    self._is_explained |= said_why
                    # Ctrl-C can reach a job before Snakemake, which then calls that an error.
                    self._failed += not (job and said_why and failure_of(job.log) is None)
        self._errors += [text] * (record.levelno >= logging.ERROR)

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            if self._thread.ident:
                self._thread.join()
            for error in () if self._is_explained else self._errors[:MOST_MESSAGES]:
                self._console.out(error, highlight=False)

    def _start(self, number: int, rule: str, log: str) -> None:
        if self._waiting is None:
            self._waiting = dict(build.seconds) if (build := running_build()) else {}
            self._total = len(self._waiting)
            self._thread.start()
        # A tuning may have chosen another run than the one that was estimated.
        alike = (one for one in self._waiting if Path(one).name == Path(log).name)
        estimate = self._waiting.pop(log if log in self._waiting else next(alike, ""), 0)
        self._started[number] = Started(rule, log, time.monotonic(), estimate)
        self._most_at_once = max(self._most_at_once, len(self._started))

    def _repeat_warnings(self, log: str) -> None:
        with suppress(OSError):
            for warning in re.findall(
                r"^\S+ \S+ (warning: .*)", Path(log).read_text("utf-8"), re.M
            ):
                if (count := self._warnings) <= MOST_MESSAGES:
                    more = "More warnings are in the jobs' logs."
                    line = more if count == MOST_MESSAGES else f"[{_label(log)}] {warning}"
                    self._console.out(line, highlight=False)
                self._warnings += 1

    def _show(self) -> None:
        if self._console.is_interactive:
            with self._live:
                while not self._closed.wait(0.5):
                    self._live.update(self._panel(), refresh=True)
        said, said_at = (0, False), self._began
        while not self._closed.wait(0.5):
            state = PLAIN_LINES * self._done // max(self._total, 1), bool(self._failed)
            silence = max(SECONDS_OF_SILENCE, (time.monotonic() - self._began) / 5)
            if (state != said and state[0] < PLAIN_LINES) or time.monotonic() - said_at > silence:
                said, said_at = state, time.monotonic()
                self._console.out(self._summary(running_jobs(), with_steps=True), highlight=False)

    def _summary(self, notes: dict[str, RunningJob], with_steps: bool = False) -> str:
        parts = [f"{self._done:,} of {self._total:,} jobs done"]
        if started := [*self._started.values()]:
            at = notes[started[0].log].position if with_steps and started[0].log in notes else ""
            parts.append(f"{len(started):,} running" + f" ({started[0].rule} at {at})" * bool(at))
        parts += [f"{self._failed:,} failed"] * bool(self._failed)
        so_far, left = clock(time.monotonic() - self._began), clock(self._seconds_left(notes))
        return f"{', '.join(parts)}. {so_far} so far, about {left} left."

    def _seconds_left(self, notes: dict[str, RunningJob]) -> float:
        """Corrects the estimate by how the jobs so far have compared with theirs."""
        taken, estimated, left = self._taken, self._estimated, [0.0]
        for job in [*self._started.values()]:
            elapsed, note = time.monotonic() - job.began, notes.get(job.log)
            left.append((note and note.seconds_left) or max(job.estimate - elapsed, 0))
            taken, estimated = taken + elapsed + left[-1], estimated + job.estimate
        waiting = sum([*(self._waiting or {}).values()]) * taken / estimated
        return max((waiting + sum(left)) / max(self._most_at_once, 1), *left)

    def _panel(self) -> Group:
        notes, started = running_jobs(), [*self._started.values()]
        jobs = Table.grid(*(Column(no_wrap=True) for _ in range(3)), padding=(0, 2))
        for rule, log, *_ in started[:MOST_JOBS_SHOWN]:
            jobs.add_row(
                f"  {rule}", Text(_label(log)), notes[log].position if log in notes else ""
            )
        if (more := len(started) - MOST_JOBS_SHOWN) > 0:
            jobs.add_row(f"  and {more:,} more")
        bar = ProgressBar(max(self._total, 1), self._done, width=60)
        return Group(Text(self._summary(notes)), Group(bar, Text()), jobs)


def _label(log: str) -> str:
    """Returns, for example, "pong_full-cswm-k3, seed 0"."""
    _, kind, name = log.removesuffix(".log").split("/", 2)
    if kind == "logs":
        return name
    part = re.search(r"/(seed|shard)(\d+)", log)
    return name.partition("/")[0].rpartition("-")[0] + (f", {part[1]} {part[2]}" if part else "")


def print_table(markdown: Path) -> None:
    """Prints a table that report/typeset.py wrote, in less width than its Markdown takes."""
    text, _, caption = markdown.read_text(encoding="utf-8").partition("\n\n")
    headings, rules, *rows = (
        [_unescaped(cell.strip()) for cell in line[2:-2].split(" | ")] for line in text.splitlines()
    )
    table = Table(box=None, pad_edge=False)
    for heading, rule in zip(headings, rules, strict=True):
        side = "right" if rule.endswith(":") else "left"
        table.add_column(Text(heading.replace(", ", "\n", 1)), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # so that a row stays on one line
    console.print("", table, "", Text(_unescaped(caption.strip())), sep="\n")


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)
