"""Parses YAML as people mean it, and within limits."""

import re
from functools import lru_cache
from typing import Any

import yaml
from yaml.composer import ComposerError
from yaml.nodes import MappingNode, Node, ScalarNode

MAX_VALUES = 10_000  # keys and values, with each alias counted as what it stands for
MAX_DEPTH = 32
TAG = "tag:yaml.org,2002:"

# YAML 1.1 would read 010 as 8, 1:30 as 90, 2024-01-02 as a date, and 1e-3 as text.
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9_]*|0x[0-9a-fA-F]+)$")
FLOAT = re.compile(
    r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.inf)$|\.nan$", re.ASCII
)


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._count = self._depth = self._deepest = 0
        self._sizes: dict[Node, tuple[int, int]] = {}
        """The count and the depth of the values in each finished node."""

    def resolve(self, kind: type[Node], value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        if kind is not ScalarNode or not implicit[0] or tag in (f"{TAG}bool", f"{TAG}null"):
            return tag
        name = "int" if INTEGER.match(value) else "float" if FLOAT.match(value) else "str"
        return TAG + ("merge" if value == "<<" else name)

    def compose_node(self, parent: Node | None, index: Any) -> Node:
        event: Any = self.peek_event()
        count, deepest = self._count, self._deepest
        self._count += 1
        self._depth = self._deepest = self._depth + 1
        if self.check_event(yaml.AliasEvent) and (anchored := self.anchors.get(event.anchor)):
            if anchored not in self._sizes:
                raise ComposerError(None, None, "an alias refers to itself", event.start_mark)
            self._count += self._sizes[anchored][0]
            self._deepest += self._sizes[anchored][1]
        for used, limit, unit in [
            (self._count, MAX_VALUES, "keys and values, with aliases written out"),
            (self._deepest, MAX_DEPTH, "levels of nesting"),
        ]:
            if used > limit:
                raise ComposerError(None, None, f"the limit is {limit:,} {unit}", event.start_mark)
        node = super().compose_node(parent, index)
        self._sizes.setdefault(node, (self._count - count - 1, self._deepest - self._depth))
        self._depth, self._deepest = self._depth - 1, max(deepest, self._deepest)
        return node

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node, lines = super().compose_mapping_node(anchor), dict[str, int]()
        for key, _ in node.value:
            if isinstance(key, ScalarNode) and key.value != "<<":
                if key.value in lines:
                    problem = (
                        f"the key {key.value} repeats that of line {lines[key.value]}: join the two"
                    )
                    raise ComposerError(None, None, problem, key.start_mark)
                lines[key.value] = key.start_mark.line + 1
        return node


@lru_cache  # a sweep loads the same files at each point
def parse_yaml(text: str | bytes) -> Any:
    """Raises ValueError with a one-line cause. The result is shared, so do not change it."""
    try:
        return yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        raise ValueError(f"it is not UTF-8 text ({error.reason}): save it as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if "'\\t'" in cause:
            cause = "YAML allows no tab here: use spaces"
        elif "escape" in cause:
            cause += ": put a path with backslashes in single quotes"
        elif error.problem_mark and "\N{NO-BREAK SPACE}" in str(error.problem_mark.buffer):
            cause += ". It has no-break spaces, as text from a web page does: use plain ones"
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(line + cause) from error
