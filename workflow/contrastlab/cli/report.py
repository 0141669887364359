"""contrastlab report, record and replay. None of them waits for a build that is running."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.papers import DEFINITIONS
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import read_history
from contrastlab.records.best import best_of, with_all_seeds
from contrastlab.records.corrections import carry_over
from contrastlab.records.merging import add_record
from contrastlab.records.page import compared_tables, write_page
from contrastlab.records.record import read_record
from contrastlab.records.replay import verdicts_of, write_outputs
from contrastlab.records.snapshot import progress_of, snapshot
from contrastlab.storage.files import RESULTS
from contrastlab.storage.packs import BUNDLE, unpacked

PAGE = "report.html"


def report(options: Namespace) -> None:
    build = Build(command_line_settings(options))
    with snapshot(build, sheets=True) as (taken, folder):
        # Forgetting the build's settings must not put an empty report in the place of a full one.
        if not taken.files and _presets_built() - {taken.preset}:
            raise _nothing(taken.preset)
        (verdicts := verdicts_of([taken], folder)).write(RESULTS)
        write_page(taken, folder, verdicts, RESULTS / PAGE, progress_of(build))
    print(f"Wrote {RESULTS / PAGE}, from {len(taken.files)} file(s) of scores at {taken.preset}.")


def record(options: Namespace) -> None:
    add_finished(Build(command_line_settings(options)), options.folder, options.replace)


def add_finished(build: Build, record: Path, replace: bool, extended: Sequence[str] = ()) -> None:
    carry_over(record, build.graph.specs)
    with snapshot(build, earlier=record if extended else None, wanted=extended) as (taken, folder):
        if not taken.files:
            raise _nothing(taken.preset)
        total, dropped = add_record(taken, folder, record, replace)
    lost = f", and dropped {dropped}" if dropped else ""
    print(f"Recorded {len(taken.files)} file(s) of scores{lost}; {record} has {total}.")


def replay(options: Namespace) -> None:
    with unpacked(options.folder, BUNDLE) as folder:
        _replay(folder, options.to)


def _replay(folder: Path, out: Path) -> None:
    if out.resolve() in (RESULTS.resolve(), folder.resolve()):
        raise ContrastlabError(f"--to {out} would mix two sets of results: name another folder")
    parts = with_all_seeds(read_record(folder))
    written = write_outputs(best := best_of(parts), folder, out)
    (verdicts := verdicts_of(parts, folder)).write(out, even_if_empty=False)
    write_page(best, folder, verdicts, out / PAGE)
    names = [*(name for name in DEFINITIONS if name in written), *sorted(written - {*DEFINITIONS})]
    print(f"Wrote in {out}: {', '.join([*names, 'claims', PAGE])}.")
    if written & {*DEFINITIONS} and (lacking := [n for n in DEFINITIONS if n not in written]):
        print(f"The record lacks the runs for: {', '.join(lacking)}.")
    for table in compared_tables(verdicts.comparison):
        if table.output in written and table.cells_run < table.cells:
            print(f"{table.output} has {table.cells_run} of {table.cells} published scores.")
    for number, part in enumerate(parts if len(parts) > 1 else ()):
        earlier = sum(other.preset == part.preset for other in parts[:number])
        own = out / "by_preset" / f"{part.preset}{f'-{earlier + 1}' * bool(earlier)}"
        print(f"{own} has only its own runs: {len(write_outputs(part, folder, own))} output(s).")


def _presets_built() -> set[str]:
    return {preset for version in read_history().versions for preset in version.built}


def _nothing(preset: str) -> ContrastlabError:
    others = sorted(_presets_built() - {preset})
    example = f", as in --config preset={others[0]}" if others else ""
    return ContrastlabError(
        f"no run has finished at the {preset} preset with these settings: give those of the "
        f"build{example}"
    )
