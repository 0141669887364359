"""contrastlab export."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from contrastlab.config.sources import command_line_settings, normalized, overlay
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import result_name_in, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.papers.experiments.sweep import swept_text
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import read_history
from contrastlab.storage.inputs import SUFFIX, read_inputs
from contrastlab.storage.packs import WEIGHTS, write_pack
from contrastlab.storage.sharing import shareable_settings


def export(options: Namespace) -> None:
    folder, path = options.run.resolve(), options.pack
    seed = re.fullmatch(r"seed(\d+)", folder.name)
    weights = next((name for name in WEIGHTS if (folder / name).exists()), None)
    if not (seed and weights):
        raise ContrastlabError(
            f"{options.run} is not a seed's folder with {' or '.join(WEIGHTS)}: name one such as "
            "results/runs/<run>/seed0"
        )
    run, checksums = folder.parent.name, dict[str, str]()
    for found in read_inputs(sorted(folder.glob(f"*{SUFFIX}"))).values():
        checksums |= found
    # A run that was scored on several test sets has no build that knows them all.
    builds = [one for one in _builds(options) if run in one.graph.specs]
    build = max(builds, key=lambda one: len(checksums.keys() & one.graph.specs), default=None)
    if build is None:
        raise ContrastlabError(
            f"today's code makes no run {run} from these settings, or from those of this folder's "
            "last builds: give its settings with --config"
        )
    trained_on = result_name_in(str(build.graph.jobs[run_file(run, weights)].inputs["episodes"]))
    checksums.setdefault(trained_on, "")  # runs of the first release have none
    settings = _settings_of(build, run)
    planned = Build(settings).graph.specs
    data = {
        name: {"checksum": checksum, "command": f"contrastlab run results/data/{name}/episodes.h5"}
        for name, checksum in checksums.items()
        if name in planned
    }
    about = {"run": run, "seed": int(seed[1]), "data": data}
    write_pack(path, folder, settings, about)
    print(f"Wrote {path}, of {path.stat().st_size / 1e6:.1f} MB.")


def _builds(options: Namespace) -> Iterator[Build]:
    yield Build(command_line_settings(options))
    for overrides in read_history().settings.values():
        with suppress(ContrastlabError):  # such as one whose own files have gone
            yield Build(overrides)


def _settings_of(build: Build, run: str) -> dict[str, Any]:
    """Returns the build's settings, without its other experiments, data, agents and code."""
    dataset = build.graph.specs[run].dataset
    settings = shareable_settings(build.loaded.overrides, build.settings.preset, [dataset])
    for name in build.groups["experiments"]:
        for row in (row for row in build.outputs[name].rows if row.run == run):
            experiment = _experiment_of(build, name.removeprefix("experiments/"), row)
            return settings | {"experiments": {"pack": experiment}}
    return settings


def _experiment_of(build: Build, name: str, row: Row) -> dict[str, Any]:
    """Returns an experiment of this row alone. A built-in method stands in for the user's code."""
    whole = build.settings.experiments[name]
    [method] = (one for one in whole.methods if one.name == row.method)
    stand_in = "cswm" if method.predicts else "amdim"
    swept = {
        key: next(value for value in whole.sweep[key] if swept_text(value) == text)
        for key, text in row.swept.items()
        if key != "slots" and not key.startswith("options.")
    }
    slots = {"slots": row.slots} if row.slots else {}
    return slots | {
        "datasets": [row.dataset],
        "methods": [
            stand_in if method.kind else method.model_dump(mode="json", exclude_defaults=True)
        ],
        "settings": overlay(normalized(whole.settings), normalized(swept)),
    }
