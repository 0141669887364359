"""Adds a new record to an earlier one, so that a long study can be recorded piece by piece."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from contrastlab.config.sources import leaves
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output, Row
from contrastlab.papers import definition_of
from contrastlab.records.finished import finished_part
from contrastlab.records.record import (
    INDEX,
    Record,
    files_in_record,
    files_of,
    place_of,
    read_record,
    write_record,
)
from contrastlab.storage.files import RESULTS, write_bytes
from contrastlab.storage.inputs import SUFFIX, Checksums, read_inputs, require_same_episodes

FIX = "record in another folder, or drop the recorded runs with contrastlab record --replace"


def add_record(new: Record, source: Path, folder: Path, replace: bool) -> tuple[int, int]:
    """Returns how many files of scores the record has, and how many `replace` has dropped.

    Nothing is written unless all of it fits.
    """
    parts = read_record(folder) if (folder / INDEX).exists() else []
    if not parts and folder.exists() and any(folder.iterdir()):
        raise ContrastlabError(f"{folder} holds other files, and no record: name another folder")
    old_files, old_scores = files_in_record(parts), {name for p in parts for name in p.files}
    both = sorted(old_files & new.all_files())
    differing = [n for n in both if (folder / n).read_bytes() != (source / n).read_bytes()]
    # Two trainings of an agent can differ, though they and their episodes have one name.
    agents = {name for name in differing if name.endswith("/curve.csv")}
    if not replace and agents:
        agent = (folder / min(agents)).parent
        raise ContrastlabError(f"{agent} was another training, which gave other episodes: {FIX}")
    scores = [n for n in differing if n in old_scores and not _is_rescored(folder / n, source / n)]
    if not replace and scores:
        raise ContrastlabError(f"{folder / scores[0]} was recorded with other scores: {FIX}")
    checksums = _checksums(folder, old_files), _checksums(source, new.all_files())
    on_other_data = _on_other_data(*checksums)
    if not replace and on_other_data:
        run = (folder / min(on_other_data)).parent
        raise ContrastlabError(f"{run} used other episodes of the same name: {FIX}")

    # A later build may have less to show in the same picture.
    kept_figures = {figure for part in parts for figure in part.figures if not replace}
    new = new.model_copy(update={"figures": sorted(set(new.figures) - kept_figures)})
    parts = [_without(part, agents | on_other_data) for part in parts]
    parts = joined_parts(parts, new, folder, replace)
    for name in sorted(new.all_files()):
        write_bytes(folder / name, (source / name).read_bytes())
    write_record(folder, parts)
    for name in old_files - files_in_record(parts):
        (folder / name).unlink()
    new_scores = {name for part in parts for name in part.files}
    return len(new_scores), len(old_scores - new_scores)


def joined_parts(
    parts: Sequence[Record], new: Record, folder: Path, replace: bool = False
) -> list[Record]:
    """Returns the parts with the new rows, or raises if these clash with the recorded ones."""
    if (home := _part_for(new, parts, replace)) is None:
        parts = [*parts, home := Record(preset=new.preset)]
    return [_merged(part, new, folder, replace) if part is home else part for part in parts]


def _is_rescored(old: Path, new: Path) -> bool:
    """Whether the new scores are in a later format, and so correct the old ones."""
    was, now = (pd.read_csv(path)["version"].max() for path in (old, new))
    return bool(was < now)


def _checksums(folder: Path, names: set[str]) -> dict[str, Checksums]:
    found = read_inputs(folder / name for name in sorted(names) if name.endswith(SUFFIX))
    return {path.relative_to(folder).as_posix(): checksums for path, checksums in found.items()}


def _on_other_data(old: dict[str, Checksums], new: dict[str, Checksums]) -> set[str]:
    """Returns the old files that have another checksum for a data set than the new ones."""
    require_same_episodes({RESULTS / name: checksums for name, checksums in new.items()})
    now = {data: checksum for checksums in new.values() for data, checksum in checksums.items()}
    return {
        name
        for name, checksums in old.items()
        if any(now.get(data, checksum) != checksum for data, checksum in checksums.items())
    }


def _part_for(new: Record, parts: Sequence[Record], replace: bool) -> Record | None:
    """Returns the part that the new runs join, or None if they must stand beside all parts."""
    own = [part for part in parts if part.preset == new.preset]
    own.sort(key=lambda part: -len(part.all_files() & new.all_files()))
    alike = []
    for part in own:
        pairs = [(old, new.outputs[n]) for n, old in part.outputs.items() if n in new.outputs]
        if not (
            clashes := [pair for pair in pairs if _clashing(*pair, _shared_settings(part, new))]
        ):
            return part
        # Two versions of a row can stand side by side only if their labels tell them apart.
        if any(before.changes == after.changes for before, after in clashes):
            alike.append(part)
    return next(iter(alike + own * replace), None)


def _without(record: Record, sources: set[str]) -> Record:
    """Less the runs that these files go with."""
    files = {name: group for name, group in record.files.items() if not sources & set(group)}
    less = record.model_copy(update={"files": files})
    outputs = {name: finished_part(output, less.holds) for name, output in record.outputs.items()}
    return less.model_copy(
        update={"outputs": {name: output for name, output in outputs.items() if output}}
    )


def _merged(old: Record, new: Record, folder: Path, replace: bool) -> Record:
    outputs, shared = dict(old.outputs), _shared_settings(old, new)
    for name, output in new.outputs.items():
        clashing = _clashing(outputs[name], output, shared) if name in outputs else []
        if clashing and not replace:
            data = ", ".join(dict.fromkeys(row.dataset for row in clashing))
            raise ContrastlabError(
                f"{folder} has {name} from other settings or code, in {len(clashing)} row(s) of "
                f"{data}: {FIX}"
            )
        outputs[name] = _joined(outputs[name], output, clashing) if name in outputs else output
    files = {**old.files, **new.files}
    for name in old.files.keys() & new.files.keys():
        files[name] = list(dict.fromkeys(old.files[name] + new.files[name]))
    used = {path for output in outputs.values() for path in output.paths()}
    return Record(
        preset=new.preset,
        outputs=outputs,
        files={name: files[name] for name in sorted(files) if name in used},
        figures=sorted({*old.figures, *new.figures}),
        settings=old.settings + [one for one in new.settings if one not in old.settings],
    )


def _shared_settings(old: Record, new: Record) -> set[str]:
    """Returns each `key=value` that all of their builds had. An output lists only those it uses."""
    builds = [{f"{k}={v}" for k, v in leaves(one)} for one in [*old.settings, *new.settings]]
    return set.intersection(*builds) if old.settings and new.settings else set()


def _clashing(old: Output, new: Output, shared_settings: set[str]) -> list[Row]:
    """Returns the old rows that cannot stand beside the new ones. Other data sets' always can."""
    definition, clashing = definition_of(new.name), []
    is_experiment = definition.rule == "experiment"  # which is one whole, whatever its data sets
    needs_every_point = is_experiment or definition.when_unfinished == "hide"
    for dataset in [None] if is_experiment else dict.fromkeys(row.dataset for row in new.rows):
        before, after = (
            {place_of(row): row for row in output.rows if dataset in (None, row.dataset)}
            for output in (old, new)
        )
        shared = before.keys() & after.keys()
        renamed = [
            before[place] for place in shared if files_of(before[place]) != files_of(after[place])
        ]
        # Methods that were trained or scored with different settings must not be compared.
        differing = (set(old.changes) ^ set(new.changes)) - shared_settings
        if not any(row.policy for row in (*before.values(), *after.values())):
            differing = {change for change in differing if not change.startswith("full_atari.")}
        unfair = bool(differing) and len(renamed) == len(shared)
        grown = is_experiment and before.keys() <= after.keys()
        other_points = needs_every_point and before.keys() != after.keys() and not grown
        clashing += list(before.values()) if unfair or other_points else renamed
    return list(old.rows) if clashing and is_experiment else clashing


def _joined(old: Output, new: Output, clashing: list[Row]) -> Output:
    before = {place_of(row): row for row in old.rows if row not in clashing}
    if not before:
        return new
    definition, after = definition_of(new.name), {place_of(row): row for row in new.rows}
    for place in before.keys() & after.keys():
        seeds = tuple(sorted({*before[place].seeds, *after[place].seeds}))
        after[place] = after[place].model_copy(update={"seeds": seeds})
    # An experiment's rows name their baselines by position, so they keep the new order.
    rows = list((after if definition.rule == "experiment" else before | after).values())
    if definition.row_order:
        rows.sort(key=definition.row_order)
    changes = tuple(dict.fromkeys(old.changes + new.changes))
    return new.with_rows(rows).model_copy(update={"changes": changes})
