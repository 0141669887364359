"""Adds a new record to an earlier one, so that a long study can be recorded piece by piece."""

from pathlib import Path
from typing import Any

from contrastlab.errors import ContrastlabError
from contrastlab.evidence.finished import files_of
from contrastlab.evidence.record import INDEX, Record, field_of, parts_of, read_record
from contrastlab.files import write_bytes
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob, Row
from contrastlab.workspace.paths import AnyJob

PLACE = ("dataset", "game", "frame_skip", "method", "slots", "beta", "negatives", "swept")
"""What makes two rows, entries or lines the same one of a table."""
DATASETS = ("shapes", "cubes", "pong", "space_invaders")


def add_record(new: Record, source: Path, folder: Path, replace: bool) -> Record:
    """Nothing is written unless all of it fits. With `replace`, new runs take old ones' places."""
    old = read_record(folder) if (folder / INDEX).exists() else None
    if old is None and folder.exists() and any(folder.iterdir()):
        raise ContrastlabError(f"{folder} holds other files, and no record: name another folder")
    record = _merged(old, new, folder, replace) if old else new
    fresh = sorted(new.all_files())
    for name in (name for name in fresh if old and name in old.files and not replace):
        if (folder / name).read_bytes() != (source / name).read_bytes():
            raise ContrastlabError(f"{folder / name} was recorded with other scores: add --replace")
    for name in fresh:
        write_bytes(folder / name, (source / name).read_bytes())
    record.save(folder)
    for name in (old.all_files() if old else set()) - record.all_files():
        (folder / name).unlink()
    return record


def _merged(old: Record, new: Record, folder: Path, replace: bool) -> Record:
    if old.preset != new.preset:
        raise ContrastlabError(
            f"{folder} is a record of the {old.preset} preset, and these runs are of {new.preset}: "
            "name another folder"
        )
    outputs = dict(old.outputs)
    for name, job in new.outputs.items():
        try:
            outputs[name] = _joined(outputs[name], job, replace) if name in outputs else job
        except ContrastlabError as error:
            raise ContrastlabError(f"{folder} has {name} {error}") from error
    files = {**old.files, **new.files}
    for name in old.files.keys() & new.files.keys():
        files[name] = list(dict.fromkeys(old.files[name] + new.files[name]))
    used = {path.as_posix() for job in outputs.values() for path in files_of(job)}
    return Record(
        preset=new.preset,
        outputs=outputs,
        files={name: files[name] for name in sorted(files) if name in used},
        at_scale={
            name: sorted({*old.at_scale.get(name, ()), *new.at_scale.get(name, ())})
            for name in outputs
        },
        figures=sorted({*old.figures, *new.figures}),
        settings=old.settings + [one for one in new.settings if one not in old.settings],
    )


def _joined(old: AnyJob, new: AnyJob, replace: bool) -> AnyJob:
    before, after = ({_place(part): part for part in parts_of(job)} for job in (old, new))
    whole = isinstance(new, ExperimentJob) or new.name.startswith("figure")
    other_runs = any(
        _names(before[place]) != _names(after[place]) for place in before.keys() & after
    )
    if other_runs or (whole and before.keys() != after.keys()) or old.changes != new.changes:
        if not replace:
            raise ContrastlabError(
                "from other settings or code: name another folder, or add --replace"
            )
        if whole or old.changes != new.changes:  # its caption could not be true of both
            return new

    parts = before | after
    if not isinstance(new, ReportJob):
        seeds = tuple(sorted({*getattr(old, "seeds", ()), *new.seeds}))
        return new.model_copy(update={field_of(new): tuple(parts.values()), "seeds": seeds})
    for place in (place for place in before.keys() & after):
        if _names(before[place]) == _names(after[place]):
            seeds = tuple(sorted({*before[place].seeds, *after[place].seeds}))
            parts[place] = after[place].model_copy(update={"seeds": seeds})
    rows = parts.values() if whole else sorted(parts.values(), key=_papers_order)
    return new.model_copy(update={"rows": tuple(rows)})


def _place(part: Any) -> str:
    return repr([getattr(part, name, None) for name in PLACE])


def _names(part: Any) -> list[str | None]:
    return [getattr(part, name, None) for name in ("run", "scoring", "probe", "probing")]


def _papers_order(row: Row) -> tuple[Any, ...]:
    world = row.dataset.removesuffix("_full").removesuffix("_immovable")
    known = DATASETS.index(world) if world in DATASETS else len(DATASETS)
    block = row.dataset.endswith("_full"), known, row.dataset, row.method == "world_model_ae"
    return *block, -row.slots, row.method != "srn", row.method != "cswm"
