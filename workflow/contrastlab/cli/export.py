"""contrastlab export."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import read_history
from contrastlab.storage.inputs import SUFFIX, read_inputs
from contrastlab.storage.packs import WEIGHTS, write_pack

MACHINE_KEYS = ("device", "threads", "jobs_per_gpu", "cudnn_autotune", "scratch", "slurm")


def export(options: Namespace) -> None:
    folder, path = options.run.resolve(), options.pack
    seed = re.fullmatch(r"seed(\d+)", folder.name)
    if not (seed and any((folder / name).exists() for name in WEIGHTS)):
        raise ContrastlabError(
            f"{options.run} is not a seed's folder with {' or '.join(WEIGHTS)}: name one such as "
            "results/runs/<run>/seed0"
        )
    if path.suffix.lower() != ".zip":
        raise ContrastlabError(f"the pack's name must end in .zip, and {path} does not")
    if path.exists():
        raise ContrastlabError(f"{path} exists: move it away, or choose another name")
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
    checksums.setdefault(build.graph.specs[run].data, "")  # runs of the first release have none
    data = {
        name: {"checksum": checksum, "command": f"contrastlab run results/data/{name}/episodes.h5"}
        for name, checksum in checksums.items()
        if name in build.graph.specs
    }
    given = {key: value for key, value in build.loaded.overrides.items() if key not in MACHINE_KEYS}
    settings = {"preset": build.settings.preset, **given}
    write_pack(path, folder, settings, {"run": run, "seed": int(seed[1]), "data": data})
    print(f"Wrote {path}, of {path.stat().st_size / 1e6:.1f} MB.")


def _builds(options: Namespace) -> Iterator[Build]:
    yield Build(command_line_settings(options))
    for overrides in read_history().settings.values():
        with suppress(ContrastlabError):  # such as one whose own files have gone
            yield Build(overrides)
