"""Chooses what to show of a record that holds the same rows at several scales."""

from collections.abc import Sequence
from functools import partial

from contrastlab.jobs.outputs import Output, Row
from contrastlab.papers import definition_of
from contrastlab.records.finished import showable_part
from contrastlab.records.record import Record, files_of, place_of

PRESETS = ("smoke", "quick", "overnight", "paper")


def size_of(preset: str) -> int:
    """A preset of the user's own counts as the smallest."""
    return PRESETS.index(preset) if preset in PRESETS else -1


def preference(at_scale: bool, preset: str, changed: bool, seeds: int) -> tuple[int, bool, int]:
    """Returns a key that is greatest for the best version of a row."""
    return (len(PRESETS), True, seeds) if at_scale else (size_of(preset), not changed, seeds)


def with_all_seeds(parts: Sequence[Record]) -> list[Record]:
    """Gives each row the seeds that any part has of its run. Larger presets come first."""
    seeds: dict[object, set[int]] = {}
    for output in (output for part in parts for output in part.outputs.values()):
        for row in output.rows:
            seeds.setdefault(files_of(row), set()).update(row.seeds)

    def completed(row: Row) -> Row:
        more = sorted(seeds[files_of(row)] - set(row.seeds))
        return row.model_copy(update={"seeds": tuple(sorted([*row.seeds, *more]))}) if more else row

    whole = []
    for part in sorted(parts, key=lambda part: -size_of(part.preset)):
        outputs = {name: o.with_rows(map(completed, o.rows)) for name, o in part.outputs.items()}
        whole.append(part.model_copy(update={"outputs": outputs, "files": _files(outputs, parts)}))
    return whole if len(parts) > 1 else list(parts)


def best_of(parts: Sequence[Record]) -> Record:
    """Returns one version of each row: at the paper's settings, or else of the largest preset."""
    if len(parts) == 1:
        return parts[0]
    outputs = {}
    for name in dict.fromkeys(name for part in parts for name in part.outputs):
        having = [part for part in parts if name in part.outputs]
        if definition_of(name).when_unfinished == "own_seeds":
            outputs[name] = _best_rows([part.outputs[name] for part in having])
        else:  # a curve, or a mean over games, must not mix scales
            outputs[name] = max(having, key=partial(_methods_shown, name)).outputs[name]
    return Record(
        preset=", ".join(dict.fromkeys(part.preset for part in parts)),
        outputs=outputs,
        files=_files(outputs, parts),
        figures=sorted({figure for part in parts for figure in part.figures}),
        settings=[settings for part in parts for settings in part.settings],
    )


def _methods_shown(name: str, part: Record) -> int:
    """Counts to two, so that a lone baseline does not displace a comparison at a smaller scale."""
    shown = showable_part(part.outputs[name], part.holds)
    return min(len({row.method for row in shown.rows}), 2) if shown else 0


def _best_rows(versions: Sequence[Output]) -> Output:
    candidates: dict[str, list[Row]] = {}
    for output in versions:
        for row in output.rows:
            origin = {"preset": output.preset, "changes": output.changes}
            candidates.setdefault(place_of(row), []).append(row.model_copy(update=origin))
    rows = [max(same, key=_rank) for same in candidates.values()]
    if order := definition_of(versions[0].name).row_order:
        rows.sort(key=order)
    changes = tuple(dict.fromkeys(change for row in rows for change in row.changes))
    whole = versions[0].model_copy(update={"preset": rows[0].preset, "changes": changes})
    return whole.with_rows(rows)


def _rank(row: Row) -> tuple[int, bool, int]:
    return preference(row.at_scale, str(row.preset), bool(row.changes), len(row.seeds))


def _files(outputs: dict[str, Output], parts: Sequence[Record]) -> dict[str, list[str]]:
    used = {path for output in outputs.values() for path in output.paths()}
    return {path: group for part in parts for path, group in part.files.items() if path in used}
