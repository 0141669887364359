"""Takes a record of what has finished in results/."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contrastlab.evidence.finished import files_of, finished
from contrastlab.evidence.record import Record, parts_of
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps import figure1, model_figure, views_figure
from contrastlab.workspace.build import Build
from contrastlab.workspace.folder import RESULTS
from contrastlab.workspace.paths import AnyJob, seed_folder


@contextmanager
def snapshot(
    build: Build, figures: bool = True, sheets: bool = False
) -> Iterator[tuple[Record, Path]]:
    """A record in a temporary folder. The data's contact `sheets` show frames."""
    with tempfile.TemporaryDirectory() as name:
        record = _copied(build, folder := Path(name), sheets)
        if figures:
            record.figures = [f"figures/{n}.png" for n in _draw_figures(build, folder / "figures")]
        yield record, folder


def _copied(build: Build, folder: Path, sheets: bool) -> Record:
    settings, paper = build.settings, _at_paper_scale(build)
    record = Record(preset=settings.preset, settings=[settings.model_dump(mode="json")])
    for name, planned in planned_outputs(build).items():
        if job := finished(planned, _in_results):
            record.outputs[name] = job
            runs = [part.run for part in parts_of(job) if _identity(part) in paper.get(name, ())]
            record.at_scale[name] = runs
            for scores in filter(_in_results, files_of(job)):
                record.files.setdefault(scores.as_posix(), [])
                if not scores.name.startswith("codes-"):
                    record.files[scores.as_posix()] = list(_beside(build, scores, sheets))
    for name in record.all_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(RESULTS / name, folder / name)
    return record


def planned_outputs(build: Build) -> dict[str, AnyJob]:
    """Those that are made from scores."""
    names = [name for name in build.outputs if name not in build.first.views]
    return {n: build.settled(n) if n in build.first.reports else build.outputs[n] for n in names}


def progress(build: Build) -> dict[str, tuple[int, int]]:
    """For each output, its scored runs that have finished, and all that it has."""
    counts = {}
    for name, job in planned_outputs(build).items():
        if isinstance(job, ReportJob):
            alone = (
                finished(job.model_copy(update={"rows": (row,)}), _in_results) for row in job.rows
            )
            done = sum(len(one.rows[0].seeds) for one in alone if isinstance(one, ReportJob))
            counts[name] = done, sum(len(row.seeds) for row in job.rows)
        else:
            counts[name] = sum(map(_in_results, files_of(job))), len(files_of(job))
    return counts


def _in_results(path: Path) -> bool:
    return (RESULTS / path).exists()


def _at_paper_scale(build: Build) -> dict[str, set[tuple[str, str]]]:
    """A name holds all of a run's settings, so equal names mean the paper's settings, and data."""
    given = {"preset": "paper", "compute": build.settings.compute, "seeds": 1}
    paper = Build(given | {"table3": {"methods": build.settings.table3.methods}})
    if any(not change.startswith("compute=") for change in paper.loaded.changes):
        return {}  # config.yaml or paper.yaml was edited
    return {name: set(map(_identity, parts_of(job))) for name, job in paper.outputs.items()}


def _identity(part: object) -> tuple[str, str]:
    told = vars(part)
    return told.get("tuning") or told["run"], told.get("scoring") or told["probe"]


def _beside(build: Build, scores: Path, sheets: bool) -> Iterator[str]:
    data = sorted(filter(None, set(build.sources(scores))))
    folder = RESULTS / scores.parent
    found = [folder / "loss.csv", *sorted(folder.rglob("run.json"))]
    for name in data:
        found += [
            RESULTS / "data" / name / file for file in ["summary.json", *["sheet.png"] * sheets]
        ]
    for name in sorted(build.agents(data)):
        found += [RESULTS / "agents" / name / file for file in ("curve.csv", "run.json")]
    return (path.relative_to(RESULTS).as_posix() for path in found if path.exists())


def _draw_figures(build: Build, folder: Path) -> Iterator[str]:
    """Anew, as those in results/ may be of other settings."""
    first, second, arrays = build.first, build.second, folder / "arrays.npz"
    examples = [RESULTS / "data" / data.splits["test"] / "episodes.h5" for data in first.examples]
    if examples := [path for path in examples if path.exists()]:
        figure1.main(examples, arrays, [folder / "figure1.png"])
        yield "figure1"
    for name, view in first.views.items():
        job = first.reports[name]
        views = [seed_folder(RESULTS, row.run, row.seeds[0]) / f"{view}.npz" for row in job.rows]
        if all(path.exists() for path in views):
            model_figure.main(job, views, arrays, [folder / f"{name}.png"])
            yield name
    for sample in (RESULTS / "data").glob(f"*/{second.sample}.npz"):
        views_figure.main(sample, build.settings.preset, arrays, [folder / "views.png"])
        yield "views"
    arrays.unlink(missing_ok=True)
