"""Fingerprints of settings and code, which name every output of the workflow.

Snakemake does not notice edits to a module, and deletes an output before it remakes it. With the
fingerprint in the path, a change makes a new folder, and going back finds the old one.
"""

import ast
import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

PACKAGE = Path(__file__).parents[1]

# These pass values along, or report on the work; editing them cannot change a result.
NEUTRAL = (
    "contrastlab.arrays",
    "contrastlab.choice",
    "contrastlab.commit",
    "contrastlab.errors",
    "contrastlab.files",
    "contrastlab.probe_scores",
    "contrastlab.progress",
    "contrastlab.resume",
    "contrastlab.settings.",
    "contrastlab.steps.entry",
    "contrastlab.training.record",
)

# The steps whose outputs have a fingerprint in their path.
RESULT_STEPS = (
    *("train_agent", "collect", "collect_grid", "collect_short", "index_patches", "train_cswm"),
    *("train_autoencoder", "score", "tune", "embed", "train_decoder", "decode", "collect_long"),
    *("divide", "pretrain", "probe", "train_supervised", "score_supervised", "sample_views"),
    *("probe_codes", "collect_gym", "collect_gym_long", "import_episodes", "import_frames"),
)

_same: dict[str, str] = {}


def treat_as_same(digests: Mapping[str, str]) -> None:
    """From now on, code with one of these digests is named as the code that it maps to."""
    _same.clear()
    _same.update(digests)


def code_of_results() -> dict[str, str]:
    return {step: _code(step) for step in RESULT_STEPS}


def named(label: str, step: str, job: BaseModel) -> str:
    """The name of a job's folder or file."""
    told = job.model_dump(mode="json", exclude={"file": {"path"}})
    return f"{label}-{fingerprint(step, told)}"


def fingerprint(step: str, settings: Any = None) -> str:
    """Changes with `settings`, and with the code of `step` and of all it imports."""
    return _digest(json.dumps([_code(step), settings], sort_keys=True))[:10]


def _code(step: str) -> str:
    return _same.get(own_code(step), own_code(step))


@cache
def own_code(step: str) -> str:
    sources: dict[str, str] = {}
    waiting = [f"contrastlab.steps.{step}"]
    while waiting:
        module = waiting.pop()
        if module not in sources:
            sources[module], imported = _read(module)
            waiting += imported
    return _digest(json.dumps(sources, sort_keys=True))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's source without comments, docstrings or layout, and the modules it imports."""
    tree = ast.parse(_path(module).read_bytes())
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = module.split(".")[: -node.level] if node.level else []
            origin = ".".join([*parent, *filter(None, [node.module])])
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    ours = [name for name in names if name.startswith("contrastlab.") and _path(name).is_file()]
    return bare(tree), [name for name in ours if not name.startswith(NEUTRAL)]


def bare(tree: ast.Module) -> str:
    """The source, after taking the docstrings out of the tree."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    # Python versions differ in the quotes that they choose for f-strings.
    return ast.unparse(tree).replace('"', "'")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
