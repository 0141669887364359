"""Parses YAML 1.2, within limits."""

from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

MAX_VALUES = 10_000  # keys and values, with each alias counted as what it stands for
MAX_DEPTH = 32
FLAGS = {"yes": True, "on": True, "no": False, "off": False}


class _AsTyped(SafeConstructor):
    """Names such as 007 and 2024-01-02 stay text, and yes and no are flags, as in Snakemake."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        tag = str(node.tag).rpartition(":")[2]
        if tag == "timestamp" or (
            tag == "int" and node.value[0] == "0" and node.value[1:].isdigit()
        ):
            return node.value
        if tag == "str" and not node.style and node.value.lower() in FLAGS:
            return FLAGS[node.value.lower()]
        return super().construct_object(node, deep)


@lru_cache  # a sweep loads the same files at each point
def parse_yaml(text: str | bytes) -> Any:
    """Raises ValueError with a one-line cause. The result is shared, so do not change it."""
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _AsTyped
    try:
        _check_limits(text)
        return parser.load(text)
    except ReaderError as error:
        raise ValueError(f"it is not UTF-8 text ({error.reason}): save it as UTF-8") from error
    except MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if isinstance(error, DuplicateKeyError):
            cause = f"{error.problem.partition(' with value')[0]}: join the two"
        elif "'\\t'" in cause:
            cause = "YAML allows no tab here: use spaces"
        elif "escape" in cause:
            cause += ": put a path with backslashes in single quotes"
        elif "\N{NO-BREAK SPACE}" in str(getattr(error.problem_mark, "buffer", "")):
            cause += ". It has no-break spaces, as text from a web page does: use plain ones"
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(line + cause) from error


def _check_limits(text: str | bytes) -> None:
    """Stops at the first excess, before a few aliases have made a billion values."""
    count, sizes, begun = 0, dict[str, int](), list[tuple[str, int]]()
    for event in YAML(typ="safe", pure=True).parse(text):
        line = f"line {event.start_mark.line + 1}"
        if isinstance(event, events.AliasEvent) and event.anchor in dict(begun):
            raise ValueError(f"{line}: an alias refers to itself")
        if isinstance(event, events.NodeEvent):
            count += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            begun.append((event.anchor, count - 1))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = begun.pop()
            sizes[anchor] = count - before
        if count > MAX_VALUES:
            raise ValueError(f"{line}: the limit is {MAX_VALUES:,} keys and values, with aliases")
        if len(begun) > MAX_DEPTH:
            raise ValueError(f"{line}: the limit is {MAX_DEPTH} levels of nesting")
