"""The names that each preset plans."""

import contextlib
import tempfile
from pathlib import Path

from contrastlab.config.sources import read_yaml
from contrastlab.jobs.names import renamings
from contrastlab.pipeline.build import Build

PRESETS = ("smoke", "quick", "overnight", "paper")
AGENTS = {"pong": "pong.tar", "space_invaders": "space_invaders.tar"}


def planned_names():
    """Returns the sorted names of data sets, runs, scores and the rest, for each case."""
    cases = {preset: {"preset": preset} for preset in PRESETS}
    for case, name in [("quick", "first_quick.yaml"), ("second quick", "second_quick.yaml")]:
        cases[case] = {"preset": "paper", **read_yaml(Path(__file__).with_name(name))}
    cases["paper, with given agents"] = {"preset": "paper", "full_atari": {"checkpoints": AGENTS}}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for game, name in AGENTS.items():
            Path(name).write_text(game)  # only its checksum counts
        found = {case: _names(Build(settings)) for case, settings in cases.items()}
    found["paper, with given agents"] -= found["paper"]
    return {case: sorted(names) for case, names in found.items()}


def _names(build):
    """With those that corrections have replaced."""
    names = set(build.graph.specs)
    return names | {one.old for name in names for one in renamings(name)}


if __name__ == "__main__":
    print(*(name for names in planned_names().values() for name in names))
