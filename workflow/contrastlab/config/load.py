"""Overlays config.yaml, a preset and the user's own values, and checks the result."""

import hashlib
import json
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from contrastlab.config.games import labelled_games
from contrastlab.config.revisions import revisions
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Section, UnknownKey, suggest
from contrastlab.config.selection import Selection, read_selection, with_methods
from contrastlab.config.sources import leaves, overlay, read_yaml
from contrastlab.errors import ContrastlabError
from contrastlab.storage.sharing import without_folders

S = TypeVar("S", bound=Section)

PACKAGE = Path(__file__).parents[1]
_INSTALLED = PACKAGE / "project"
PROJECT = _INSTALLED if _INSTALLED.exists() else PACKAGE.parents[1]
"""The folder of the Snakefile: inside the package in a wheel, and around it in a checkout."""

# These select which results are made and where. They change a result at most by rounding.
SELECTION_KEYS = {
    *("preset", "seeds", "slots", "games", "methods", "table3.methods", "leaderboard.methods"),
    *("device", "threads", "jobs_per_gpu", "cudnn_autotune", "checkpoint_minutes", "scratch"),
    *("pictures", "validation_checks", "tensorboard", "experiments", "datasets"),
    *("slurm", "style", "agents_url"),
    *("bvsdim.games", "bvsdim.seeds", "bvsdim.methods", "bvsdim.table1.frameskip.games"),
}
SHARED = ("training", "network", "cswm")
"""The sections that most runs read, and so the likeliest home of a stray key."""
ABBREVIATIONS = {"lr": "learning_rate", "bs": "batch_size", "k": "slots", "models": "methods"}


@dataclass(frozen=True)
class LoadedSettings:
    settings: Settings
    overrides: Mapping[str, Any]
    """The settings that the user supplied."""
    selection: Selection
    root: Path
    preset_values: Mapping[str, Any]
    undone: tuple[str, ...] = ()

    def undoing(self, keys: Sequence[str]) -> Self:
        """Returns them with the preset's values at these dotted keys. Nothing is checked again."""
        settings, usual = self.settings, _preset_settings(json.dumps(self.preset_values))
        for key in keys:
            settings = _with_value_of(usual, settings, key.split("."))
        return replace(self, settings=settings, undone=tuple(keys))

    @cached_property
    def changes(self) -> tuple[str, ...]:
        """The user's departures from the preset, as `key=value`, for listing in table captions."""
        usual = _result_settings(_preset_settings(json.dumps(self.preset_values)))
        values = _result_settings(self.settings)
        edited = ["config.yaml was edited"] * (checksum(self.root) != revisions().config_checksum)
        return (
            *edited,
            *(without_folders(f"{k}={v}") for k, v in values.items() if usual.get(k) != v),
        )


def load_settings(root: Path, overrides: Mapping[str, Any]) -> LoadedSettings:
    """The settings of the workflow in `root`, with `overrides` on top."""
    base = read_yaml(root / "config.yaml")
    chosen = preset_file(root, str(overrides.get("preset") or base.get("preset")))
    name, preset = chosen.stem, overlay(base, read_yaml(chosen))
    given = overrides
    overrides, datasets = read_selection({**given, "preset": name})
    values = _with_other_games(overlay(_propagate_overrides(preset, overrides), overrides))
    settings = with_methods(_propagate_to_bvsdim(validated(Settings, values, base), overrides))
    # Under `paper`, compare with config.yaml alone, so that edits to paper.yaml are listed too.
    usual = base if name == "paper" else preset
    return LoadedSettings(settings, given, Selection(settings.methods, datasets), root, usual)


def preset_files(root: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(root.glob("workflow/presets/*.yaml"))}


def preset_file(root: Path, name: str) -> Path:
    presets = preset_files(root)
    if found := presets.get(name) or presets.get(name.lower()):
        return found
    raise ContrastlabError(f"preset: unknown preset {name!r}; {suggest(name, list(presets))}")


def checksum(root: Path) -> str:
    """Returns a hash of the values in config.yaml that can alter a result."""
    values = _result_leaves(read_yaml(root / "config.yaml"))
    return hashlib.sha256(repr(sorted(values)).encode()).hexdigest()[:10]


@lru_cache
def _preset_settings(values_as_json: str) -> Settings:
    return validated(Settings, json.loads(values_as_json))


def _with_value_of(usual: Any, section: Any, path: Sequence[str]) -> Any:
    if not path:
        return usual
    (key, *rest), values = path, dict(section)
    if key in dict(usual):
        values[key] = _with_value_of(dict(usual)[key], values[key], rest)
    else:  # such as the user's own game
        values.pop(key, None)
    return values if isinstance(section, dict) else section.model_copy(update=values)


def _result_settings(settings: Settings) -> dict[str, Any]:
    return dict(_result_leaves(settings.model_dump(mode="json", exclude=SELECTION_KEYS)))


def _propagate_overrides(tree: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The user's `network`, `training` and `probe` also replace a data set's or table's own values.

    Otherwise `training={epochs: 5}` would leave short Atari at its own 200. BVS-DIM and the
    probes train other things, and have their own.
    """
    spread = dict(tree)
    for key, branch in tree.items():
        if not isinstance(branch, Mapping):
            continue
        given = overrides[key] if isinstance(overrides.get(key), Mapping) else {}
        if key in ("network", "training", "probe"):
            spread[key] = {name: given.get(name, branch[name]) for name in branch}
        else:
            spread[key] = _propagate_overrides(
                branch, given if key in ("bvsdim", "probes") else overrides
            )
    return spread


def _propagate_to_bvsdim(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """The user's `games` and `seeds` also replace those under `bvsdim`, unless given there too."""
    games = tuple(game for game in settings.games if game in labelled_games())
    changes = {
        key: value
        for key, value in [("games", games), ("seeds", settings.seeds)]
        if key in overrides and key not in (overrides.get("bvsdim") or {})
    }
    return settings.model_copy(update={"bvsdim": settings.bvsdim.model_copy(update=changes)})


def _result_leaves(tree: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The values that can alter a result of the papers, by their dotted keys."""
    return [(k, v) for k, v in leaves(tree) if not {k, k.partition(".")[0]} & SELECTION_KEYS]


def _with_other_games(values: dict[str, Any]) -> dict[str, Any]:
    """A game that the user adds needs only the rules in which it differs."""
    section = values.get("full_atari")
    if not (isinstance(section, Mapping) and isinstance(section.get("games"), Mapping)):
        return values
    filled = {"games": dict.fromkeys(section["games"], section["other_games"])}
    return {**values, "full_atari": overlay(filled, section)}


def validated(
    kind: type[S], values: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> S:
    """An unknown key is looked for among all keys of `defaults`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(part for part in problem["loc"] if isinstance(part, str)).replace(
                ".[key]", ""
            )
            message = problem["msg"].removeprefix("Value error, ")
            cause = problem.get("ctx", {}).get("error")
            is_users_entry = key.startswith(("experiments.", "datasets."))
            if isinstance(cause, UnknownKey) and defaults and not is_users_entry:
                message = f"unknown key {cause.key!r}; {_nearest_key(cause, key, defaults)}"
            if not isinstance(problem["input"], Mapping):
                message += f" (got {reprlib.repr(problem['input'])})"
            problems.append(f"{key}: {message}" if key else message)
        # Show at most three errors, since one bad value can be copied into many sections.
        raise ContrastlabError("; ".join(list(dict.fromkeys(problems))[-3:])) from error


def _nearest_key(unknown: UnknownKey, section: str, defaults: Mapping[str, Any]) -> str:
    """Suggests a key of the same section if one is very close, or else the closest anywhere."""
    word = unknown.key.lower().replace("-", "_")
    if close := get_close_matches(word, unknown.known, n=1, cutoff=0.8):
        return f"did you mean {close[0]}?"
    parts = [key.split(".") for key, _ in leaves(defaults)]
    paths = dict.fromkeys(tuple(path[:n]) for path in parts for n in range(1, len(path) + 1))
    if close := get_close_matches(ABBREVIATIONS.get(word, word), {p[-1] for p in paths}, n=1):
        found = [path for path in paths if path[-1] == close[0]]
        found.sort(
            key=lambda path: (
                path[0] != section.partition(".")[0],
                len(path),
                path[0] not in SHARED,
            )
        )
        return f"did you mean {' or '.join('.'.join(path) for path in found[:2])}?"
    return suggest(word, unknown.known) if section else "`contrastlab init` writes out every key"
