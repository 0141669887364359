"""Reads `games` and `methods`, which select rows of a table in the words that the table uses."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

from contrastlab.config.methods import (
    BASELINES,
    ENCODER_NAMES,
    METHODS,
    WORLD_MODEL_NAMES,
    encoder_method_name,
)
from contrastlab.config.schema import Settings
from contrastlab.config.sections import GridName, LeaderboardMethod, Table3Method, suggest
from contrastlab.config.values import as_list, game_name
from contrastlab.errors import ContrastlabError

# A comma inside a name such as "2D Shapes, immovable" does not part a list.
_COMMA_IN_A_LABEL = re.compile(r",(?= (no \w+|pixel loss|consecutive\)|(im)?movable))", re.I)
_LABELS = {
    **{name: METHODS[name].label for name in (*WORLD_MODEL_NAMES, *ENCODER_NAMES)},
    **BASELINES,
}


@dataclass(frozen=True)
class Selection:
    methods: tuple[str, ...] | None
    datasets: Mapping[str, set[str]]
    """For a game of which only some data sets were named, those data sets."""

    def has_method(self, method: str) -> bool:
        return self.methods is None or method in self.methods

    def has_dataset(self, dataset: str) -> bool:
        return dataset in self.datasets.get(_game_of(dataset), [dataset])


def read_selection(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, set[str]]]:
    """Returns the settings with games in place of data sets, and `Selection.datasets`."""
    plain, datasets = dict(overrides), dict[str, set[str]]()
    if words := _words(overrides.get("games")):
        named = [_game_and_dataset(word) for word in words]
        whole = [game for game, dataset in named if not dataset]
        for game, dataset in named:
            if dataset and game not in whole:
                datasets.setdefault(game, set()).add(dataset)
        plain["games"] = [*whole, *datasets]
    if words := _words(overrides.get("methods")):
        plain["methods"] = words
    for table in ("table3", "leaderboard", "bvsdim"):
        section = overrides.get(table)
        if isinstance(section, Mapping) and (words := _words(section.get("methods"))):
            plain[table] = {**section, "methods": [_built_in(word) or word for word in words]}
    return plain, datasets


def with_methods(settings: Settings) -> Settings:
    """Spells `methods` as rows do, and adds them to the tables that can hold them."""
    if settings.methods is None:
        return settings
    custom = [one.name for each in settings.experiments.values() for one in each.methods]
    methods = []
    for word in settings.methods:
        if not (name := word if word in custom else _built_in(word)):
            fix = suggest(word, list(dict.fromkeys([*_LABELS, *custom])))
            raise ContrastlabError(f"methods: unknown method {word!r}; {fix}")
        methods.append(name)
    changes: dict[str, Any] = {"methods": tuple(methods)}
    holds = {
        "table3": get_args(Table3Method),
        "leaderboard": get_args(LeaderboardMethod),
        "bvsdim": tuple(filter(_is_encoder, methods)),
    }
    for table, possible in holds.items():
        section = getattr(settings, table)
        more = dict.fromkeys([*section.methods, *(name for name in methods if name in possible)])
        changes[table] = section.model_copy(update={"methods": tuple(more)})
    return settings.model_copy(update=changes)


def _words(value: Any) -> list[str]:
    """Returns nothing for a value that is not text, which the settings' own checks then refuse."""
    listed = as_list(_COMMA_IN_A_LABEL.sub("", value) if isinstance(value, str) else value)
    return list(listed) if all(isinstance(word, str) for word in listed) else []


def _game_and_dataset(word: str) -> tuple[str, str | None]:
    """Both "Full Pong" and pong_full give ("pong", "pong_full"). A game gives no data set."""
    name = re.sub(r"(?i)^[23]D |,", "", word.strip())
    match = re.fullmatch(r"(?i)(full[ _])?(.*?)(?:[ _](full|immovable|movable))?", name, re.DOTALL)
    assert match
    game, kind = game_name(match[2]), "full" if match[1] else (match[3] or "").lower()
    if kind and (kind == "full") == (game in get_args(GridName)):
        raise ContrastlabError(f"games: there is no data set {game}_{kind}")
    return game, {"": None, "movable": game}.get(kind, f"{game}_{kind}")


def _game_of(dataset: str) -> str:
    return re.sub("_(full|immovable)$", "", dataset)


def _built_in(word: str) -> str | None:
    """Returns the name of a method, from that name or from its label in a table."""
    word = re.sub(r"\(β = .*\)", "", word)
    for name, label in _LABELS.items():
        if _letters(word) in (_letters(name), _letters(label)):
            return name
    with suppress(ValueError):
        spelled = re.sub(r"[ ()]+", "_", word.strip(" )"))
        return encoder_method_name(re.sub(r"(?i)(?<=dim)-n_", "_noise_", spelled))
    return None


def _is_encoder(name: str) -> bool:
    return name not in WORLD_MODEL_NAMES and _built_in(name) == name


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
