"""Names each result by what its job computes: its settings, and the revision of its code.

Snakemake does not notice edits to a module, and deletes an output before it remakes it. With a
hash in the path, a change makes a new folder, and reverting the change reuses the old one.

revisions.json maps the digest of released code to a revision ID, which survives refactoring. For
edited code the digest itself is used. docs/architecture.md has the whole scheme.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from contrastlab.config.revisions import revisions
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.code_digest import clear_caches, code_digest, source_checksum
from contrastlab.jobs.steps import code_of_step, left_out_of
from contrastlab.storage.files import RESULTS

PLANNED_CODE = "CONTRASTLAB_PLANNED_CODE"
"""The environment variable that passes the code digests at the build's start to its jobs."""
NAME = re.compile(r"(?<![\w.-])[\w.-]+-[0-9a-f]{10}")


class Renaming(NamedTuple):
    old: str
    current: str
    why: str
    comparable: bool
    """Whether every correction since leaves a sound model's scores comparable."""


_revision_aliases: dict[str, str] = {}
_earlier_digests: dict[str, str] = {}
_earlier_names: dict[str, list[str]] = {}
"""Maps each result name to its name before each correction, followed by the current name."""


def digest_on_disk(step: str) -> str:
    return code_digest(*code_of_step(step), skipped=left_out_of(step))


def planned_digest(step: str) -> str:
    """Returns the digest that the running build began with, or else that of the code on disk."""
    return _planned().get(step) or digest_on_disk(step)


def freeze_code(checksum: str, steps: Iterable[str]) -> None:
    """Makes this process, and all that it starts, plan with the code as it is now.

    `checksum` is that of the source files, taken before any of them was read for a digest.
    """
    planned = {"all files": checksum} | {step: planned_digest(step) for step in steps}
    os.environ[PLANNED_CODE] = json.dumps(planned | _planned())


def require_planned_code(step: str) -> None:
    """Raises if the step's code has been edited since the build began and named its results."""
    if step in _planned() and _planned().get("all files") != source_checksum():
        clear_caches()
        if _planned()[step] != digest_on_disk(step):
            raise ContrastlabError(
                f"the code of {step} was edited after this build began: start the build again"
            )


def _planned() -> dict[str, str]:
    digests: dict[str, str] = json.loads(os.getenv(PLANNED_CODE, "{}"))
    return digests


def unaliased_revision(step: str) -> str:
    released, digest = revisions().code.get(step), planned_digest(step)
    return released.revision if released and released.digest == digest else digest


def revision_of(step: str) -> str:
    """Returns the code revision used in result names, applying aliases from `contrastlab keep`."""
    own = unaliased_revision(step)
    return _revision_aliases.get(f"{step} {own}") or _revision_aliases.get(
        own, own
    )  # old builds.json: no step in keys


def set_revision_aliases(kept: Mapping[str, str]) -> None:
    _revision_aliases.clear()
    _revision_aliases.update(kept)


def find_runs_by_earlier_digest(digest: str, earlier: str) -> None:
    """Stored runs may be named by every class in their function's file. They keep those names."""
    if digest != earlier:
        _earlier_digests[digest] = earlier


def kept_runs() -> dict[str, str]:
    """Returns the names that runs keep. They are stored, as editing a class loses the old hash."""
    return {name: kept for name, kept in _revision_aliases.items() if NAME.fullmatch(name)}


def result_name(label: str, step: str, settings: Mapping[str, Any] | None = None) -> str:
    """Returns the name of a job's folder or file, from the stored form of its spec."""
    text = json.dumps([revision_of(step), settings], sort_keys=True)
    name = _hashed(label, step, text, settings or {})
    for digest in (digest for digest in _earlier_digests if digest in text):
        earlier = _hashed(
            label, step, text.replace(digest, _earlier_digests[digest]), settings or {}
        )
        if (RESULTS / "runs" / earlier).exists() and not (RESULTS / "runs" / name).exists():
            _revision_aliases.setdefault(name, earlier)
    return _revision_aliases.get(name, name)


def _hashed(label: str, step: str, text: str, settings: Mapping[str, Any]) -> str:
    corrections, names = revisions().corrections, []
    for count in range(len(corrections) + 1):
        applied = [one.id for one in corrections[:count] if one.affects(step, settings)]
        names.append(f"{label}-{short_hash(_before_correction(count, text) + ' '.join(applied))}")
    _earlier_names[names[-1]] = names
    return names[-1]


def renamings(name: str) -> Iterator[Renaming]:
    """Yields the result's former names, from before each correction, oldest first."""
    steps = zip(revisions().corrections, pairwise(_earlier_names.get(name, ())), strict=False)
    changes = [(correction, old) for correction, (old, new) in steps if old != new]
    for number, (correction, old) in enumerate(changes):
        comparable = all(later.comparable for later, _ in changes[number:])
        yield Renaming(old, name, correction.why, comparable)


def _before_correction(number: int, settings: str) -> str:
    """Returns `settings` with the names of its inputs as they were before correction `number`."""
    if number == len(revisions().corrections):
        return settings
    return NAME.sub(lambda at: _earlier_names.get(at[0], [at[0]] * (number + 1))[number], settings)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
