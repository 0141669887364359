"""Where settings come from: files of YAML, and the command line."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from contrastlab.config.values import game_name
from contrastlab.config.yaml_text import MAX_DEPTH, parse_yaml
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
        merged = overlay(merged, normalized(layer))
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ContrastlabError(f"{path} is too large for settings: the limit is 1 MB")
        content = parse_yaml(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ContrastlabError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise ContrastlabError(f"{path} must hold `key: value` lines")
    return content or {}


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """Parses `KEY=VALUE` pairs, in the format of Snakemake's --config."""
    overrides: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise ContrastlabError(f"--config takes KEY=VALUE, not {pair!r}: put targets before it")
        try:
            overrides = overlay(overrides, normalized({key: parse_yaml(value)}))
        except ValueError as error:
            raise ContrastlabError(f"cannot read --config {key}: {error}") from error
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


def normalized(layer: Mapping[Any, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
    """Nests dotted keys, and spells games in keys as we do, so that each setting has one place."""
    tree: dict[str, Any] = {}
    for given, value in layer.items():
        key = str(given)
        if path[-1:] != ("sweep",):
            key, dot, rest = key.partition(".")
            value = {rest: value} if dot else value
        if len(path) > MAX_DEPTH:
            raise ContrastlabError(f"{path[0]}: the limit is {MAX_DEPTH} levels of nesting")
        key = game_name(key) if path[-2:] in BY_GAME else key
        # Options and the names of labels are the user's own, and so are a sweep's values.
        is_own = key in ("options", "labels") or path[-1:] == ("sweep",)
        if isinstance(value, Mapping) and not is_own:
            value = normalized(value, (*path, key))
        if key in tree:
            both = dict(leaves({key: tree[key]})).keys() & dict(leaves({key: value}))
            if both or not all(isinstance(one, Mapping) for one in (tree[key], value)):
                raise ContrastlabError(f"{'.'.join([*path, min(both or [key])])} is given twice")
            value = overlay(tree[key], value)
        tree[key] = value
    return tree


def command_line_settings(options: Namespace) -> dict[str, Any]:
    """Returns the user's settings, with a subcommand's --configfile and --config on top."""
    return user_settings(*map(read_yaml, options.configfile), parse_overrides(options.config))
