"""Names each result by what its job computes: its settings, and the revision of its code.

Snakemake does not notice edits to a module, and deletes an output before it remakes it. With a
fingerprint in the path, a change makes a new folder, and going back finds the old one.

revisions.json gives released code a revision that outlives refactoring. Edited code has none, and
stands for itself. docs/architecture.md has the whole scheme.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from contrastlab.config.sources import leaves
from contrastlab.errors import ContrastlabError
from contrastlab.settings.code_digest import code_digest, forget_sources, source_checksum

REVISIONS = Path(__file__).with_name("revisions.json")
PLANNED_CODE = "CONTRASTLAB_PLANNED_CODE"
"""The variable through which a build tells its jobs the digests that it planned with."""
NAME = re.compile(r"[\w.-]+-[0-9a-f]{10}")

_NEGATIVES, _VIEWS = "contrastlab.methods.cswm.negatives", "contrastlab.methods.infomax.views"
# Code that a step calls by name, so that editing one variant leaves the others' results alone.
VARIANTS: dict[str, dict[str, list[str]]] = {
    "train_cswm": {
        **{name: [f"{_NEGATIVES}:{name}"] for name in ("baseline", "time_aligned", "episodic")},
        "many": [f"{_NEGATIVES}:many"],
        "own": [f"{_NEGATIVES}:{name}" for name in ("own", "time_aligned", "episodic")],
    },
    "pretrain": {
        name: [f"{_VIEWS}:{name}"]
        for name in ("previous", "neighbours", "member", "balanced", "noise", "augmented", "own")
    },
    "score_figure": {f"figure{n}": [f"contrastlab.report.score_figures:FIGURE{n}"] for n in "346"},
    "model_figure": {f"figure{n}": [f"contrastlab.steps.model_figure:FIGURE{n}"] for n in "257"},
    "bvsdim_figure": {
        name: [f"contrastlab.report.bvsdim.score_figures:draw_{name}"]
        for name in ("ratios", "games")
    },
    "plot_curve": {
        "loss": ["contrastlab.report.curves:draw_loss_curve"],
        "agent": ["contrastlab.report.curves:draw_agent_curve"],
    },
}
ALSO_RUNS = {"collect": ["contrastlab.steps.merge:main"], "sample_views": [_VIEWS]}
# The steps whose outputs have a fingerprint in their path.
RESULT_STEPS = (
    *("train_agent", "collect", "collect_grid", "collect_short", "index_patches", "train_cswm"),
    *("train_autoencoder", "score", "tune", "embed", "train_decoder", "decode", "collect_long"),
    *("divide", "pretrain", "probe", "train_supervised", "score_supervised", "sample_views"),
    *("probe_codes", "collect_gym", "collect_gym_long", "import_episodes", "import_frames"),
)
REPORT_STEPS = (
    *("table", "welch", "figure1", "score_figure", "model_figure", "protocols", "probes"),
    *("bvsdim_table", "bvsdim_tests", "bvsdim_figure", "views_figure", "experiment"),
    *("describe", "plot_curve"),
)


class Released(BaseModel):
    digest: str
    revision: str


class Correction(BaseModel):
    """A release's change to the results of some jobs, which renames them."""

    id: str
    steps: list[str]
    where: dict[str, Any] = {}
    """Settings of the job, by dotted keys, that it must have to be affected."""
    why: str

    def affects(self, step: str, settings: Mapping[str, Any]) -> bool:
        values = dict(leaves(settings))
        named = bool({step, step.partition("/")[0]} & set(self.steps))
        return named and all(values.get(key) == value for key, value in self.where.items())


class Revisions(BaseModel):
    config_checksum: str
    corrections: list[Correction]
    code: dict[str, Released]


class Renaming(NamedTuple):
    old: str
    current: str
    why: str


_kept: dict[str, str] = {}
_earlier_names: dict[str, list[str]] = {}
"""For each name that was given out: what it was before each correction, and then itself."""


@cache
def revisions() -> Revisions:
    return Revisions.model_validate_json(REVISIONS.read_bytes())


def with_variants(steps: tuple[str, ...]) -> list[str]:
    """Returns `step/variant` for each variant of a step, or the step alone if it has none."""
    return [
        f"{step}/{variant}".rstrip("/") for step in steps for variant in VARIANTS.get(step, [""])
    ]


def digest_on_disk(step: str) -> str:
    name, _, variant = step.partition("/")
    more = VARIANTS[name][variant] if variant else ALSO_RUNS.get(name, [])
    return code_digest(f"contrastlab.steps.{name}:main", *more)


def planned_digest(step: str) -> str:
    """Returns the digest that the running build began with, or else that of the code on disk."""
    return _planned().get(step) or digest_on_disk(step)


def freeze_code() -> None:
    """Makes this process, and all that it starts, plan with the code as it is now."""
    planned = {"all files": _planned().get("all files") or source_checksum()}
    planned |= {step: planned_digest(step) for step in with_variants(RESULT_STEPS + REPORT_STEPS)}
    os.environ[PLANNED_CODE] = json.dumps(planned)


def require_planned_code(step: str) -> None:
    """Stops a job whose result would be stored under the name of other code."""
    if step in _planned() and _planned().get("all files") != source_checksum():
        forget_sources()
        if _planned()[step] != digest_on_disk(step):
            raise ContrastlabError(
                f"the code of {step} was edited after this build began: start the build again"
            )


def _planned() -> dict[str, str]:
    digests: dict[str, str] = json.loads(os.getenv(PLANNED_CODE, "{}"))
    return digests


def own_revision(step: str) -> str:
    released, digest = revisions().code.get(step), planned_digest(step)
    return released.revision if released and released.digest == digest else digest


def revision(step: str) -> str:
    """Returns what stands for the step's code in names, after `contrastlab keep`."""
    own = own_revision(step)
    return _kept.get(f"{step} {own}") or _kept.get(own, own)  # release 1c0e7d4 stored the latter


def treat_as_same(kept: Mapping[str, str]) -> None:
    _kept.clear()
    _kept.update(kept)


def named(label: str, step: str, job: BaseModel | None = None) -> str:
    """Returns the name of a job's folder or file. Settings at their defaults are left out."""
    step = step_of(step, job)
    settings = job and job.model_dump(
        mode="json", exclude={"file": {"path"}}, exclude_defaults=True
    )
    text, corrections = (
        json.dumps([revision(step), settings], sort_keys=True),
        revisions().corrections,
    )
    names = []
    for count in range(len(corrections) + 1):
        applied = [one.id for one in corrections[:count] if one.affects(step, settings or {})]
        names.append(f"{label}-{_hash(_before_correction(count, text) + ' '.join(applied))}")
    _earlier_names[names[-1]] = names
    return names[-1]


def step_of(step: str, job: object) -> str:
    """Returns the step with the job's variant of it."""
    if step not in VARIANTS:
        return step
    return f"{step}/{job if isinstance(job, str) else getattr(job, 'variant')}"  # noqa: B009


def renamings(name: str) -> Iterator[Renaming]:
    """Yields the names that corrections have taken from a result, the oldest first."""
    names = _earlier_names[name]
    for correction, old, new in zip(revisions().corrections, names, names[1:], strict=False):
        if old != new:
            yield Renaming(old, name, correction.why)


def stamp(step: str, settings: Any) -> str:
    """Returns a fingerprint for a table or figure, which any change of its code redraws."""
    return _hash(json.dumps([planned_digest(step), settings], sort_keys=True))


def _before_correction(number: int, settings: str) -> str:
    """Settings hold the names of the job's inputs, which a correction may have changed too."""
    if number == len(revisions().corrections):
        return settings
    return NAME.sub(lambda at: _earlier_names.get(at[0], [at[0]] * (number + 1))[number], settings)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
