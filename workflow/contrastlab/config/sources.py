"""Where settings come from: files of YAML, and the command line."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError

USER_CONFIG = Path("contrastlab.yaml")
MAX_BYTES = 10**6
BY_GAME = [("full_atari", "games"), ("full_atari", "checkpoints"), ("short_atari", "warmup")]


def user_settings(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Returns ./contrastlab.yaml, if it exists, overridden by each of `layers` in turn."""
    if (misnamed := USER_CONFIG.with_suffix(".yml")).exists() and not USER_CONFIG.exists():
        raise ContrastlabError(f"{misnamed} would not be read: rename it to {USER_CONFIG}")
    merged: dict[str, Any] = {}
    for layer in (read_yaml(USER_CONFIG) if USER_CONFIG.exists() else {}, *layers):
        merged = overlay(merged, normalize_game_names(layer))
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ContrastlabError(f"{path} is too large for settings: the limit is 1 MB")
        content = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise ContrastlabError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise ContrastlabError(f"{path} must hold `key: value` lines")
    return content or {}


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """Parses `KEY=VALUE` pairs, in the format of Snakemake's --config."""
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise ContrastlabError(f"--config takes KEY=VALUE, not {pair!r}: put targets before it")
        if "." in key:
            first, *inner = key.split(".")
            braced = "".join(f"{{{name}: " for name in inner) + value + "}" * len(inner)
            raise ContrastlabError(f"--config takes no dots in a key: write '{first}={braced}'")
        try:
            overrides[key] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError) as error:
            raise ContrastlabError(f"{key}: {value!r} is not YAML") from error
    return overrides


def overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Merges recursively, and `above` wins. An empty (null) section in it changes nothing."""
    merged = dict(below)
    for key, value in above.items():
        deeper = isinstance(below.get(key), Mapping) and isinstance(value, Mapping | None)
        merged[key] = overlay(below[key], value or {}) if deeper else value
    return merged


def leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Flattens nested mappings into (dotted key, value) pairs."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `leaves`."""
    tree: dict[str, Any] = {}
    for key, value in dotted.items():
        first, dot, rest = key.partition(".")
        tree = overlay(tree, {first: nested({rest: value}) if dot else value})
    return tree


def normalize_game_names(layer: Mapping[str, Any]) -> dict[str, Any]:
    """Normalises game names in keys, so that SpaceInvaders overrides space_invaders."""
    normalized = dict(layer)
    for section, key in BY_GAME:
        games = (
            normalized[section].get(key) if isinstance(normalized.get(section), Mapping) else None
        )
        if isinstance(games, Mapping):
            renamed = {game_name(str(game)): value for game, value in games.items()}
            normalized[section] = {**normalized[section], key: renamed}
    return normalized


def command_line_settings(options: Namespace) -> dict[str, Any]:
    """Returns the user's settings, with a subcommand's --configfile and --config on top."""
    return user_settings(*map(read_yaml, options.configfile), parse_overrides(options.config))
