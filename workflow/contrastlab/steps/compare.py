"""Rule compare."""

import json
from pathlib import Path

from contrastlab.evidence.outputs import verdicts_of
from contrastlab.evidence.recording import snapshot
from contrastlab.steps.entry import run
from contrastlab.workspace.build import Build


def main(given: str, out: Path) -> None:
    """Set what has finished against the published figures. `given` is the user's settings."""
    with snapshot(Build(json.loads(given)), figures=False) as (record, folder):
        verdicts_of(record, folder).write(out)


if __name__ == "__main__":
    run(main)
