"""Takes a record of what has finished in results/."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from contrastlab.jobs.outputs import Output
from contrastlab.pipeline.build import Build
from contrastlab.records.finished import finished_part
from contrastlab.records.record import Record, read_record
from contrastlab.report.writer import Writer
from contrastlab.storage.files import RESULTS
from contrastlab.storage.inputs import inputs_behind
from contrastlab.storage.sharing import shareable_bytes, without_folders


@contextmanager
def snapshot(
    build: Build,
    figures: bool = True,
    sheets: bool = False,
    earlier: Path | None = None,
    wanted: Sequence[str] = (),
) -> Iterator[tuple[Record, Path]]:
    """Gives a record and its temporary folder, with or without the pictures of frames.

    The scores in the record `earlier` count as finished, and replace those in results/. An output
    with only such scores is left out, unless it is `wanted`.
    """
    parts = read_record(earlier) if earlier else []
    recorded = {scores: group for part in parts for scores, group in part.files.items()}
    with tempfile.TemporaryDirectory() as name:
        record, folder = _index(build, sheets, recorded, wanted), Path(name)
        new = {f for s, group in record.files.items() if s not in recorded for f in (s, *group)}
        for file in record.all_files():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            source = earlier if earlier and file not in new else RESULTS
            (folder / file).write_bytes(shareable_bytes(source / file))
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


def _index(
    build: Build, sheets: bool, recorded: Mapping[str, list[str]], wanted: Sequence[str]
) -> Record:
    record = Record(preset=build.settings.preset)
    for name, planned in _scored_outputs(build).items():
        output = finished_part(planned, lambda path: path in recorded or _exists(path))
        if output and (name in wanted or not recorded.keys() >= set(output.paths())):
            changes = build.captioned(name).changes
            record.outputs[name] = output.model_copy(update={"changes": changes})
            for scores in output.paths():
                record.files[scores] = (
                    recorded[scores] if scores in recorded else _companions(build, scores, sheets)
                )
    return with_settings(record, build)


def with_settings(record: Record, build: Build) -> Record:
    """Adds the build's settings, without the experiments and data sets that it does not show."""
    settings = build.settings.model_dump(mode="json", exclude={"scratch", "slurm", "agents_url"})
    shown = {*record.outputs, *(row.dataset for one in record.outputs.values() for row in one.rows)}
    for key, prefix in [("experiments", "experiments/"), ("datasets", "")]:
        settings[key] = {name: one for name, one in settings[key].items() if prefix + name in shown}
    record.settings = [without_folders(settings)]
    return record


def _scored_outputs(build: Build) -> dict[str, Output]:
    names = (name for name, output in build.outputs.items() if output.rows)
    return {n: build.output(n) for n in names if build.definitions[n].rule != "image_figure"}


def _exists(path: str) -> bool:
    return (RESULTS / path).exists()


def _companions(build: Build, scores: str, sheets: bool) -> list[str]:
    """Returns the curves, run records and data summaries that go with a file of scores."""
    folder, jobs = (RESULTS / scores).parent, list(build.graph.upstream([f"results/{scores}"]))
    found = inputs_behind(RESULTS / scores)
    if Path(scores).name.startswith(("codes-", "measure-")):  # whose run's ranking has the rest
        jobs = []
    else:
        curves = folder / "loss.csv", folder / "validation.csv"
        found = [*curves, *sorted(folder.rglob("run.json")), *found]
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
                build.captioned(name).model_copy(update={"sources": sources}), writer
            )
            yield from (f"{stem}.png", f"{stem}_caption.txt")
