"""Adds a new record to an earlier one, so that a long study can be recorded piece by piece."""

from pathlib import Path
from typing import Any

from contrastlab.errors import ContrastlabError
from contrastlab.evidence.finished import files_of, finished
from contrastlab.evidence.record import INDEX, Record, field_of, parts_of, read_record
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob, Row
from contrastlab.storage.files import write_bytes
from contrastlab.workspace.paths import AnyJob

PLACE = ("dataset", "game", "frame_skip", "method", "slots", "beta", "negatives", "swept")
"""With being tuned or not, what makes two rows, entries or lines the same one of a table."""
DATASETS = ("shapes", "cubes", "pong", "space_invaders")
MEND = "name another folder, or add --replace to drop the recorded runs"


def add_record(new: Record, source: Path, folder: Path, replace: bool) -> tuple[Record, int]:
    """Gives the whole record, and how many files of scores `replace` has dropped from it.

    Nothing is written unless all of it fits.
    """
    old = read_record(folder) if (folder / INDEX).exists() else Record(preset=new.preset)
    if not old.files and folder.exists() and any(folder.iterdir()):
        raise ContrastlabError(f"{folder} holds other files, and no record: name another folder")
    if old.preset != new.preset:
        raise ContrastlabError(
            f"{folder} is a record of the {old.preset} preset, and these runs are of {new.preset}: "
            "name another folder"
        )
    both = sorted(old.all_files() & new.all_files())
    unlike = [n for n in both if (folder / n).read_bytes() != (source / n).read_bytes()]
    # No two trainings of an agent are alike, though they and their episodes have one name.
    agents = {name for name in unlike if name.startswith("agents/")}
    if not replace and agents:
        agent = (folder / min(agents)).parent
        raise ContrastlabError(f"{agent} was another training, which gave other episodes: {MEND}")
    if not replace and (scores := [name for name in unlike if name in old.files]):
        raise ContrastlabError(f"{folder / scores[0]} was recorded with other scores: {MEND}")

    record = _merged(_without(old, agents), new, folder, replace)
    # A later build may have less to show in the same picture.
    for name in sorted(new.all_files() - set(() if replace else old.figures)):
        write_bytes(folder / name, (source / name).read_bytes())
    record.save(folder)
    for name in old.all_files() - record.all_files():
        (folder / name).unlink()
    return record, len(old.files.keys() - record.files.keys())


def _without(record: Record, sources: set[str]) -> Record:
    """Less the runs that these files go with."""
    files = {name: group for name, group in record.files.items() if not sources & set(group)}
    less = record.model_copy(update={"files": files})
    outputs = {name: finished(job, less.holds) for name, job in record.outputs.items()}
    return less.model_copy(update={"outputs": {name: job for name, job in outputs.items() if job}})


def _merged(old: Record, new: Record, folder: Path, replace: bool) -> Record:
    outputs, at_scale = dict(old.outputs), dict(old.at_scale)
    for name, job in new.outputs.items():
        clashing = _clashing(outputs[name], job) if name in outputs else []
        if clashing and not replace:
            data = ", ".join(dict.fromkeys(map(_data, clashing)))
            raise ContrastlabError(
                f"{folder} has {name} from other settings or code, in {len(clashing)} row(s) of "
                f"{data}: {MEND}"
            )
        outputs[name] = _joined(outputs[name], job, clashing) if name in outputs else job
        # The same run can be scored at another scale.
        earlier = set(at_scale.get(name, ())) - {part.run for part in parts_of(job)}
        at_scale[name] = sorted(earlier.union(new.at_scale.get(name, ())))
    files = {**old.files, **new.files}
    for name in old.files.keys() & new.files.keys():
        files[name] = list(dict.fromkeys(old.files[name] + new.files[name]))
    used = {path.as_posix() for job in outputs.values() for path in files_of(job)}
    return Record(
        preset=new.preset,
        outputs=outputs,
        files={name: files[name] for name in sorted(files) if name in used},
        at_scale={name: at_scale.get(name, []) for name in outputs},
        figures=sorted({*old.figures, *new.figures}),
        settings=old.settings + [one for one in new.settings if one not in old.settings],
    )


def _clashing(old: AnyJob, new: AnyJob) -> list[Any]:
    """The old parts that cannot stand beside the new. Other data sets' always can."""
    clashing = []
    for data in dict.fromkeys(map(_group, parts_of(new))):
        before, after = (
            {_place(p): p for p in parts_of(j) if _group(p) == data} for j in (old, new)
        )
        shared = before.keys() & after.keys()
        other = [before[place] for place in shared if _names(before[place]) != _names(after[place])]
        # Methods that were trained or scored unlike each other must not be compared.
        unfair = old.changes != new.changes and len(other) == len(shared)
        grown = isinstance(new, ExperimentJob) and before.keys() <= after.keys()
        other_points = _is_whole(new) and before.keys() != after.keys() and not grown
        clashing += list(before.values()) if unfair or other_points else other
    return list(parts_of(old)) if clashing and isinstance(new, ExperimentJob) else clashing


def _joined(old: AnyJob, new: AnyJob, clashing: list[Any]) -> AnyJob:
    before = {_place(part): part for part in parts_of(old) if part not in clashing}
    if not before:
        return new
    after = {_place(part): part for part in parts_of(new)}
    # An experiment's lines name their baselines by position.
    parts = after if isinstance(new, ExperimentJob) else before | after
    joined: dict[str, Any] = {"changes": tuple(dict.fromkeys(old.changes + new.changes))}
    if not isinstance(new, ReportJob):
        seeds = tuple(sorted({*getattr(old, "seeds", ()), *new.seeds}))
        return new.model_copy(update=joined | {field_of(new): (*parts.values(),), "seeds": seeds})
    for place in before.keys() & after.keys():
        seeds = tuple(sorted({*before[place].seeds, *after[place].seeds}))
        parts[place] = after[place].model_copy(update={"seeds": seeds})
    rows = parts.values() if _is_whole(new) else sorted(parts.values(), key=_papers_order)
    return new.model_copy(update=joined | {"rows": tuple(rows)})


def _is_whole(job: AnyJob) -> bool:
    """Whether it would mislead with only some of a data set's points."""
    return isinstance(job, ExperimentJob) or job.name.startswith("figure")


def _data(part: Any) -> str:
    return str(getattr(part, "dataset", None) or part.game)


def _group(part: Any) -> str:
    """An experiment is one, whatever its data sets."""
    return "" if hasattr(part, "swept") else _data(part)


def _place(part: Any) -> str:
    tuned = bool(getattr(part, "tuning", None))
    return repr([tuned, *(getattr(part, name, None) for name in PLACE)])


def _names(part: Any) -> list[str | None]:
    return [getattr(part, name, None) for name in ("run", "scoring", "probe", "probing")]


def _papers_order(row: Row) -> tuple[Any, ...]:
    world = row.dataset.removesuffix("_full").removesuffix("_immovable")
    known = DATASETS.index(world) if world in DATASETS else len(DATASETS)
    block = row.dataset.endswith("_full"), known, row.dataset, row.method == "world_model_ae"
    return *block, -row.slots, row.method != "srn", row.method != "cswm"
