"""`make revisions`: declares that today's code computes what the released code did.

It refuses while a pinned name or result differs. docs/architecture.md says what to do then.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from contrastlab.config.load import PROJECT, checksum
from contrastlab.config.revisions import REVISIONS, Released, revisions
from contrastlab.config.sources import user_settings
from contrastlab.jobs.names import digest_on_disk, renamings
from contrastlab.jobs.steps import RESULT_STEPS
from contrastlab.pipeline.build import Build
from tests.pinned import tiny_build
from tests.pinned.planned import planned_names

NAMES, RESULTS = (Path(__file__).with_name(name) for name in ("names.json", "results.json"))


def updated_revisions():
    """Returns revisions.json for today's code. A new step's revision is its first digest."""
    old, code = revisions(), {}
    for step in RESULT_STEPS:
        digest = digest_on_disk(step)
        revision = old.code[step].revision if step in old.code else digest
        code[step] = Released(digest=digest, revision=revision)
    return old.model_copy(update={"code": code, "config_checksum": checksum(PROJECT)})


def check_names():
    planned = planned_names()
    for case, names in json.loads(NAMES.read_text()).items():
        if lost := sorted(set(names) - set(planned[case])):
            sys.exit(
                f"Refused: {len(lost)} pinned names of {case} are no longer planned, such as "
                f"{lost[0]}. Keep the presets' values, and give a new setting a default."
            )


def checked_results(folder):
    """Returns the pins, with those of new results added and those of corrected ones dropped."""
    pinned, found = json.loads(RESULTS.read_text()), {}
    for path, summary in tiny_build.build(folder, tables=False):
        found[path] = pinned.get(path, summary)
        if not tiny_build.agrees(path, found[path], summary):
            sys.exit(
                f"Refused: the pinned result {path} differs. If that is meant, add a correction "
                "to revisions.json, so that the results which it changes get new names."
            )
    with contextlib.chdir(folder), mock.patch.dict(os.environ, tiny_build.as_released()):
        names = Build(user_settings()).graph.specs
    corrected = [one.old for name in names for one in renamings(name)]
    for path in pinned.keys() - found.keys():
        if not any(name in path for name in corrected):
            sys.exit(f"Refused: the pinned result {path} is no longer made.")
    return dict(sorted(found.items()))


def write_results(results):
    lines = (f"{json.dumps(path)}: {json.dumps(summary)}" for path, summary in results.items())
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    updated = updated_revisions()
    with mock.patch.dict(os.environ, tiny_build.as_released()):
        check_names()
    with tempfile.TemporaryDirectory() as folder:
        write_results(checked_results(Path(folder)))
    REVISIONS.write_text(updated.model_dump_json(indent=2) + "\n")
    print("Every pinned name and result holds, and revisions.json is up to date.")


if __name__ == "__main__":
    main()
