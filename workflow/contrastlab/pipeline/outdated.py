"""Tells whether today's code could reuse a stored result, under any settings."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from contrastlab.config.custom import CustomFunction
from contrastlab.errors import ContrastlabError
from contrastlab.jobs import specs
from contrastlab.jobs.names import kept_runs, result_name
from contrastlab.jobs.steps import encoder_step, world_model_step
from contrastlab.storage.files import RUN, read_json

TRAINED: TypeAdapter[Any] = TypeAdapter(specs.WorldModelSpec | specs.EncoderSpec | specs.AgentSpec)


def holds_no_work(folder: Path) -> bool:
    """Whether it has only what a job that failed at once leaves: locks, logs and notes."""
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return all(
        path.suffix in (".lock", ".log", ".error") or path.name.endswith(".inputs.json")
        for path in files
    )


def name_today(folder: Path) -> str:
    """Returns the name that today's code gives a training's stored settings, or "" if it has none.

    A result whose settings cannot be read is taken to keep its name.
    """
    if folder.name in kept_runs().values():
        return folder.name
    for path in sorted([*folder.glob("run.json"), *folder.glob("seed*/run.json")]):
        with suppress(ContrastlabError, ValidationError):
            spec = TRAINED.validate_python(
                read_json(path, RUN, lambda run: run["settings"], "train")
            )
            step, custom = _step_and_code(spec)
            if custom and custom.code not in map(custom.code_now, (False, True)):
                return ""
            return result_name(folder.name.rpartition("-")[0], step, spec)
    return folder.name


def _step_and_code(spec: Any) -> tuple[str, CustomFunction | None]:
    if isinstance(spec, specs.AgentSpec):
        return "train_agent", None
    if isinstance(spec, specs.EncoderSpec):
        plugin, custom, step = (
            spec.recipe.plugin,
            spec.recipe.custom,
            encoder_step(spec.recipe.method),
        )
    else:
        plugin, custom = spec.plugin, spec.contrast and spec.contrast.custom
        step = world_model_step(spec.method)
    return step, plugin.function if plugin else custom
