"""Shows a running build: live in a terminal, and as a few plain lines in a pipe."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from contrastlab.jobs.graph import LARGE_FOLDERS, Job
from contrastlab.pipeline.monitor import BuildState
from contrastlab.progress import clock

MOST_JOBS_SHOWN = 12
PLAIN_LINES = 10  # in a pipe: one for each tenth of the jobs
SECONDS_OF_SILENCE = 60  # and one after this long without any, or a fifth of the time so far


@contextmanager
def build_display() -> Iterator[Callable[[BuildState], None]]:
    """Gives the function that shows a state. In a terminal, the display is erased at the end."""
    console, began = Console(stderr=True), time.monotonic()
    if console.is_interactive:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            yield lambda state: live.update(_panel(state, time.monotonic() - began), refresh=True)
        return
    last_part, last_time, failed = 0, began, 0

    def print_if_due(state: BuildState) -> None:
        nonlocal last_part, last_time, failed
        part, now = PLAIN_LINES * state.done // max(state.total, 1), time.monotonic()
        first_failure = bool(state.failures) and not failed
        is_silent = now - last_time > max(SECONDS_OF_SILENCE, (now - began) / 5)
        if PLAIN_LINES > part > last_part or is_silent or first_failure:
            last_part, last_time, failed = part, now, len(state.failures)
            console.out(_summary(state, now - began, with_steps=True), highlight=False)

    yield print_if_due


def _summary(state: BuildState, seconds: float, with_steps: bool = False) -> str:
    parts = [f"{state.done:,} of {state.total:,} jobs done"]
    if state.running:
        job, note = state.running[0]
        example = f" ({job.rule} at {note.position})" if with_steps and note.position else ""
        parts.append(f"{len(state.running):,} running{example}")
    parts += [f"{len(state.failures):,} failed"] if state.failures else []
    left = f"about {clock(state.seconds_left)} left"
    if not state.all_timed:
        left = (
            f"at least {clock(state.seconds_left)} left"
            if state.seconds_left > 60
            else "time left not known yet"
        )
    return f"{', '.join(parts)}. {clock(seconds)} so far, {left}."


def _panel(state: BuildState, seconds: float) -> Group:
    columns = (Column(no_wrap=True) for _ in range(3))
    jobs = Table.grid(*columns, padding=(0, 2))
    for job, note in state.running[:MOST_JOBS_SHOWN]:
        jobs.add_row(f"  {job.rule}", Text(_job_label(job)), note.position)
    if (more := len(state.running) - MOST_JOBS_SHOWN) > 0:
        jobs.add_row(f"  and {more:,} more")
    bar = ProgressBar(max(state.total, 1), state.done, width=60)
    return Group(Text(_summary(state, seconds)), Group(bar, Text()), jobs)


def _job_label(job: Job) -> str:
    """Returns, for example, "pong_full-cswm-k3, seed 0"."""
    if job.output.split("/")[1] not in LARGE_FOLDERS:
        return job.output
    part = re.search(r"/(seed|shard)s?/?(\d+)", job.output)
    return job.folder.rpartition("-")[0] + (f", {part[1]} {part[2]}" if part else "")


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
