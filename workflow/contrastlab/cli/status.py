"""contrastlab status."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.activity import failure_of, running_build, running_jobs
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import read_history
from contrastlab.progress import log
from contrastlab.storage.checkpoints import UNFINISHED

STATES = ("done", "partial", "missing", "running", "waiting", "failed")
LAST_FILES = ("model.pt", "encoder.pt", "predictions.npz")


class State(NamedTuple):
    name: str
    detail: str = ""


def status(options: Namespace) -> None:
    runs = _Runs()
    if options.json:
        states = {
            name: {str(folder): runs.state(folder).name for folder in build.trainings(name)}
            for build, name in _asked_for(options)
        }
        print(json.dumps(states, indent=2))
        return

    asked = options.targets or options.config or options.configfile
    shown = list(_asked_for(options) if asked else _built_here())
    listed, rows = dict[Path, State](), []
    for build, name in shown:
        of_output = {folder: runs.state(folder) for folder in build.trainings(name)}
        counts = Counter(state.name for state in of_output.values())
        listed |= of_output
        rows.append([name, *(counts[state] for state in STATES), build.settings.preset])
    for folder, state in listed.items():
        if options.targets or state.name in ("partial", "running", "failed"):
            print(f"{state.name:8} {folder}  {state.detail}".rstrip())
    if rows:
        print("Trainings:\n")
        print(tabulate(rows, ["Output", *map(str.title, STATES), "Preset"], "github"))
    else:
        print("Nothing has been built in this folder. Start with `contrastlab run`.")
    others = [job for job in runs.running.values() if Path(job.log).parent not in listed]
    for job in others:
        print(f"Also running: {job.log}  {job.position}".rstrip())


def _asked_for(options: Namespace) -> Iterator[tuple[Build, str]]:
    build = Build(command_line_settings(options))
    for target in options.targets:
        for name in build.names_in(target):
            if target not in build.groups or build.outputs[name].rows:
                build.check(name)
                yield build, name
    if not options.targets:
        yield from ((build, name) for name, output in build.outputs.items() if output.rows)


def _built_here() -> Iterator[tuple[Build, str]]:
    """Yields each output that a build has begun, with the settings of its last build."""
    build_of = cache(lambda text: Build(json.loads(text)))
    for key, overrides in read_history().settings.items():
        _, name, event = key.split()
        try:
            if event == "started" and name != "other":
                build = build_of(json.dumps(overrides))
                if build.output(name).rows:
                    yield build, name
        except ContrastlabError as error:
            log.warning("%s cannot be planned as it was built: %s", name, error)


class _Runs:
    def __init__(self) -> None:
        self.running, self.waiting = running_jobs(), set[Path]()
        if now := running_build():
            build = Build(now.overrides)
            names = (name for name in now.outputs if name in build.outputs)
            self.waiting = {folder for name in names for folder in build.trainings(name)}

    def state(self, folder: Path) -> State:
        if any((folder / name).exists() for name in LAST_FILES):
            return State("done")
        if any(folder.glob("scores-*.csv")) or any(folder.glob("probe-*.csv")):
            return State("done", "scores without weights, as from a record")
        job_log = str(folder / "train.log")
        if job := self.running.get(job_log):
            return State("running", job.position)
        if cause := failure_of(job_log):
            return State("failed", cause)
        if folder in self.waiting:
            return State("waiting")
        return State("partial" if Path(job_log).with_suffix(UNFINISHED).exists() else "missing")
