"""Rule page."""

import json
from pathlib import Path

from contrastlab.evidence.outputs import verdicts_of
from contrastlab.evidence.page import write_page
from contrastlab.evidence.recording import progress, snapshot
from contrastlab.steps.entry import run
from contrastlab.workspace.build import Build


def main(given: str, out: Path) -> None:
    """Write the report of what has finished. `given` is the user's settings."""
    build = Build(json.loads(given))
    with snapshot(build, sheets=True) as (record, folder):
        write_page(record, folder, verdicts_of(record, folder), out, progress(build))


if __name__ == "__main__":
    run(main)
