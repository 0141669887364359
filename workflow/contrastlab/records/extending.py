"""Finds the seeds that a record lacks, and checks before they are trained that they can join it."""

from collections.abc import Sequence
from pathlib import Path

from contrastlab.data.reader import read_checksum
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.tunings import choice_path
from contrastlab.pipeline.build import Build
from contrastlab.records.finished import finished_part
from contrastlab.records.merging import joined_parts
from contrastlab.records.record import Record, files_in_record
from contrastlab.records.snapshot import with_settings
from contrastlab.storage.files import RESULTS, write_json
from contrastlab.storage.inputs import SUFFIX, read_inputs
from contrastlab.storage.scores import CHOICE


def scored_outputs_in(build: Build, target: str) -> list[str]:
    """Returns the outputs whose scores a target shows. For Welch's tests, these are its tables."""
    names = []
    for name in build.names_in(target):
        build.check(name)
        if tables := build.definitions[name].tables:
            names += [table for table in tables if table in build.outputs]
        elif build.definitions[name].rule != "image_figure":
            names.append(name)
    if not names:
        raise ContrastlabError(
            f"{target} shows no scores, and so has no seeds to add: build it with contrastlab run, "
            "and then use contrastlab record"
        )
    return names


def adopt_tuning_choices(build: Build, names: Sequence[str], parts: Sequence[Record]) -> None:
    """Takes the record's choices, as tuning again is costly, and could choose otherwise."""
    needed = {row.tuning for name in names for row in build.output(name).rows if not row.run}
    for row in (row for part in parts for one in part.outputs.values() for row in one.rows):
        if row.tuning and row.tuning in needed:
            choice = {"batch_size": row.batch_size, "learning_rate": row.learning_rate}
            write_json(Path(choice_path(row.tuning)), CHOICE, choice)


def lacking_files(build: Build, names: Sequence[str], parts: Sequence[Record]) -> list[str]:
    """Returns what to build for the seeds of these outputs that no part of a record has."""
    held, files = {path for part in parts for path in part.files}, []
    for row in (row for name in names for row in build.output(name).rows):
        files += [choice_path(row.tuning)] if row.tuning and not row.run else []
        # A recorded seed is not trained again for a probe, as its scores could then differ.
        new = (paths for paths in map(row.paths, row.seeds) if held.isdisjoint(paths))
        files += [f"results/{path}" for paths in new for path in paths]
    return list(dict.fromkeys(files))


def require_same_rows(
    build: Build, names: Sequence[str], parts: Sequence[Record], folder: Path
) -> None:
    """Raises if the record has one of these rows from other settings or code."""
    planned = {name: finished_part(build.captioned(name), lambda path: True) for name in names}
    outputs = {name: output for name, output in planned.items() if output}
    joined_parts(
        parts, with_settings(Record(preset=build.settings.preset, outputs=outputs), build), folder
    )


def require_same_data(episodes: Sequence[str], parts: Sequence[Record], folder: Path) -> None:
    """Raises if these episodes, or an agent in results/, are not those of the record's runs."""
    names = sorted(files_in_record(parts))
    recorded = read_inputs(folder / name for name in names if name.endswith(SUFFIX)).values()
    differing = []
    for path in map(Path, episodes):
        expected = {checksums.get(path.parent.name) for checksums in recorded} - {None}
        differing += [path.parent] * bool(expected - {read_checksum(path)})
    # Runs of the first release have no checksums.
    for name in (name for name in names if name.endswith("/curve.csv")):
        if (own := RESULTS / name).exists() and own.read_bytes() != (folder / name).read_bytes():
            differing.append(own.parent)
    if differing:
        raise ContrastlabError(
            f"{differing[0]} is not what the runs in {folder} used, as an agent plays differently "
            "on another kind of processor. No seed was trained. Fetch their data with contrastlab "
            "merge, or start a record of your own with contrastlab run and contrastlab record"
        )
