"""contrastlab report, record and replay. None of them waits for a build that is running."""

from argparse import Namespace

from contrastlab.commands.options import overrides_of
from contrastlab.errors import ContrastlabError
from contrastlab.evidence.merging import add_record
from contrastlab.evidence.outputs import verdicts_of, write_outputs
from contrastlab.evidence.page import write_page
from contrastlab.evidence.record import INDEX, read_record
from contrastlab.evidence.recording import progress, snapshot
from contrastlab.workspace.build import Build
from contrastlab.workspace.folder import RESULTS
from contrastlab.workspace.history import read_history

PAGE = "report.html"


def report(options: Namespace) -> None:
    build = Build(overrides_of(options))
    with snapshot(build, sheets=True) as (taken, folder):
        # Forgetting the build's settings must not put an empty report in the place of a full one.
        if not taken.files and _presets_built() - {taken.preset}:
            raise _nothing(taken.preset)
        (verdicts := verdicts_of(taken, folder)).write(RESULTS)
        write_page(taken, folder, verdicts, RESULTS / PAGE, progress(build))
    print(f"Wrote {RESULTS / PAGE}, from {len(taken.files)} file(s) of scores at {taken.preset}.")


def record(options: Namespace) -> None:
    with snapshot(Build(overrides_of(options))) as (taken, folder):
        if not taken.files:
            raise _nothing(taken.preset)
        whole, dropped = add_record(taken, folder, options.folder, options.replace)
    added = f"Recorded {len(taken.files)} file(s) of scores" + f", and dropped {dropped}" * bool(
        dropped
    )
    print(f"{added}; {options.folder} has {len(whole.files)}.")


def replay(options: Namespace) -> None:
    folder, out = options.folder, options.to
    if out.resolve() in (RESULTS.resolve(), folder.resolve()):
        raise ContrastlabError(f"--to {out} would mix two sets of results: name another folder")
    if not (folder / INDEX).exists():
        raise ContrastlabError(
            f"there is no record in {folder}: name the folder of one. Ours is not installed, and "
            "is results/recorded in a clone of contrastlab"
        )
    stored = read_record(folder)
    write_outputs(stored, folder, out, [".csv", ".md", ".tex"], [".pdf", ".png"])
    (verdicts := verdicts_of(stored, folder)).write(out)
    write_page(stored, folder, verdicts, out / PAGE)
    print(f"Wrote the tables, figures, claims and {PAGE} in {out}.")


def _presets_built() -> set[str]:
    return {preset for version in read_history().versions for preset in version.built}


def _nothing(preset: str) -> ContrastlabError:
    others = sorted(_presets_built() - {preset})
    example = f", as in --config preset={others[0]}" if others else ""
    return ContrastlabError(
        f"no run has finished at the {preset} preset with these settings: give those of the "
        f"build{example}"
    )
