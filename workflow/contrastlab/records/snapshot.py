"""Takes a record of what has finished in results/."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from contrastlab.jobs.outputs import Output
from contrastlab.jobs.world_models import choice_path
from contrastlab.pipeline.build import Build
from contrastlab.records.finished import finished_part
from contrastlab.records.record import Record
from contrastlab.report.writer import Writer
from contrastlab.storage.files import RESULTS
from contrastlab.storage.inputs import inputs_behind


@contextmanager
def snapshot(
    build: Build, figures: bool = True, sheets: bool = False
) -> Iterator[tuple[Record, Path]]:
    """Gives a record and its temporary folder, with or without the pictures of frames."""
    with tempfile.TemporaryDirectory() as name:
        record, folder = _index(build, sheets), Path(name)
        for file in record.all_files():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(RESULTS / file, folder / file)
        if figures:
            record.figures = sorted(_draw_images(build, folder))
        yield record, folder


def progress_of(build: Build) -> dict[str, tuple[int, int]]:
    """Returns how many runs each output has scored, and how many it has in all."""
    counts = {}
    for name, output in _scored_outputs(build).items():
        runs = [row.paths(seed) for row in output.rows for seed in row.seeds]
        counts[name] = sum(bool(paths) and all(map(_exists, paths)) for paths in runs), len(runs)
    return counts


def lacking_files(build: Build, names: Sequence[str], parts: Sequence[Record]) -> list[str]:
    """Returns what to build for the seeds of these outputs that no part of a record has."""
    held, files = {path for part in parts for path in part.files}, []
    for name in (name for name in names if build.definitions[name].rule != "image_figure"):
        build.check(name)
        for row in build.output(name).rows:
            files += [choice_path(row.tuning)] if row.tuning and not row.run else []
            # A recorded seed is not trained again for a probe, as its scores could then differ.
            new = (paths for paths in map(row.paths, row.seeds) if held.isdisjoint(paths))
            files += [f"results/{path}" for paths in new for path in paths]
    return list(dict.fromkeys(files))


def _index(build: Build, sheets: bool) -> Record:
    settings = build.settings
    record = Record(preset=settings.preset, settings=[settings.model_dump(mode="json")])
    for name, planned in _scored_outputs(build).items():
        if output := finished_part(planned, _exists):
            record.outputs[name] = output
            for scores in output.paths():
                is_probe = Path(scores).name.startswith("codes-")
                record.files[scores] = [] if is_probe else _companions(build, scores, sheets)
    return record


def _scored_outputs(build: Build) -> dict[str, Output]:
    names = (name for name, output in build.outputs.items() if output.rows)
    return {n: build.output(n) for n in names if build.definitions[n].rule != "image_figure"}


def _exists(path: str) -> bool:
    return (RESULTS / path).exists()


def _companions(build: Build, scores: str, sheets: bool) -> list[str]:
    """Returns the curves, run records and data summaries that go with a file of scores."""
    folder, jobs = (RESULTS / scores).parent, list(build.graph.upstream([f"results/{scores}"]))
    found = [
        folder / "loss.csv",
        *sorted(folder.rglob("run.json")),
        *inputs_behind(RESULTS / scores),
    ]
    for episodes in sorted(
        {str(job.inputs["episodes"]) for job in jobs if "episodes" in job.inputs}
    ):
        found += map(Path(episodes).with_name, ["summary.json", *["sheet.png"] * sheets])
    for agent in sorted(job.output for job in jobs if job.rule == "train_agent"):
        found += map(Path(agent).with_name, ["curve.csv", "run.json"])
    return [path.relative_to(RESULTS).as_posix() for path in found if path.exists()]


def _draw_images(build: Build, folder: Path) -> Iterator[str]:
    """Draws the figures of frames and codes again, as those in results/ may have other settings."""
    for name, output in build.outputs.items():
        sources = tuple(filter(_exists, output.sources))
        ready = all(map(_exists, output.paths())) if output.rows else sources
        if build.definitions[name].rule == "image_figure" and ready:
            stem = f"figures/{output.short_name}"
            writer = Writer(stem, RESULTS, folder, figure_formats=[".png"])
            resolve_name(build.definitions[name].writer)(
                output.model_copy(update={"sources": sources}), writer
            )
            yield from (f"{stem}.png", f"{stem}_caption.txt")
