"""contrastlab status."""

import json
from argparse import Namespace
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from contrastlab.config.sources import command_line_settings
from contrastlab.pipeline.build import Build
from contrastlab.storage.checkpoints import UNFINISHED

STATES = ("done", "partial", "missing")
LAST_FILES = ("model.pt", "encoder.pt", "predictions.npz")


def status(options: Namespace) -> None:
    build = Build(command_line_settings(options))
    names = [
        name
        for target in options.targets
        for name in build.names_in(target)
        if target not in build.groups or build.outputs[name].rows
    ]
    states = {}
    for name in names if options.targets else [n for n, one in build.outputs.items() if one.rows]:
        if options.targets:
            build.check(name)
        states[name] = {str(folder): _state(folder) for folder in build.trainings(name)}
    if options.json:
        print(json.dumps(states, indent=2))
        return

    runs = {folder: state for of_output in states.values() for folder, state in of_output.items()}
    for folder, state in runs.items():
        if options.targets or state == "partial":
            print(f"{state:8} {folder}")
    counts = {name: Counter(of_output.values()) for name, of_output in states.items()}
    rows = [[name, *(counts[name][state] for state in STATES)] for name in counts]
    print(f"Runs at the {build.settings.preset} preset:\n")
    print(tabulate(rows, ["Output", *map(str.title, STATES)], "github"))


def _state(folder: Path) -> str:
    if any((folder / name).exists() for name in LAST_FILES):
        return "done"
    return "partial" if (folder / "train").with_suffix(UNFINISHED).exists() else "missing"
