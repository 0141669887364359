"""Finds the files that a user's code reads, by the names in its text and in its options."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from contrastlab.storage.files import RESULTS

READS = re.compile(r"load|read|open|from_")
WRITES = re.compile(r"save|write_|to_csv|mkdir|makedirs|touch|Handler|Writer|basicConfig")
OF_A_PATH = re.compile(r"(read|write)_(text|bytes)|open|mkdir|touch")
WRITING_MODE = re.compile(r"[bt]?[wax][bt+]*")
NOT_INPUTS = ("/proc", "/sys")


def named_files(code: Mapping[Path, ast.Module], options: Mapping[str, Any]) -> list[Path]:
    """Returns them, and the folders that options name. The first of `code` takes the options.

    What the code only writes is left out, or a log would rename its run each time.
    """
    outputs = _only_written(next(iter(code.values()))) if code else set()
    given = {*strings_in([value for key, value in options.items() if key not in outputs])} - {""}
    found = [Path(one) for one in sorted(given) if os.path.isdir(one)]  # noqa: PTH112
    found = [one for one in found if not RESULTS.resolve().is_relative_to(one.resolve())]
    for path, tree in code.items() or [(Path(), ast.Module([], []))]:
        texts = {*strings_in(tree)} - _only_written(tree)
        endings = ["", *(one for one in texts if re.fullmatch(r"\.\w+", one))]
        names = {one for one in texts if "." in one} | {*map("".join, product(given, endings))}
        places = (base / one for base, one in product([Path(), path.parent], ["", *sorted(texts)]))
        folders = [place for place in places if os.path.isdir(place)]  # noqa: PTH112
        files = (folder / name for name, folder in product(sorted(names), folders))
        found += filter(os.path.isfile, files)
    distinct = dict.fromkeys(one.resolve() for one in found)
    return [one for one in distinct if not any(map(one.is_relative_to, NOT_INPUTS))]


def strings_in(value: object) -> Iterator[str]:
    """Yields the text in options, or in code outside `if __name__ == "__main__"`."""
    match value:
        case str():
            yield value
        case ast.If(test=ast.Compare(left=ast.Name("__name__"))):
            pass
        case ast.Constant():
            yield from strings_in(value.value)
        case ast.AST():
            yield from strings_in(list(ast.iter_child_nodes(value)))
        case Mapping():
            yield from strings_in(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from strings_in(item)


def _only_written(tree: ast.Module) -> set[str]:
    """Returns the names and text of which the code makes paths to write, and none to read."""
    read, written, sources = set[str](), set[str](), list[tuple[set[str], set[str]]]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            owner, _, name = ast.unparse(node.func).rpartition(".")
            modes = strings_in([*node.args[not owner :], *node.keywords])
            paths = node.args[1:2] if owner == "torch" and name == "save" else node.args[:1]
            if isinstance(node.func, ast.Attribute) and OF_A_PATH.fullmatch(name):
                paths = [node.func.value, *paths * (name == "open")]
            if WRITES.search(name) or (name == "open" and any(map(WRITING_MODE.fullmatch, modes))):
                written |= _words([*paths, *node.keywords])
            elif READS.search(name):
                read |= _words([*paths, *node.keywords])
        elif isinstance(node, ast.Assign):
            sources.append((_words(node.targets), _words([node.value])))
        elif isinstance(node, ast.arguments):
            pairs = zip(reversed(node.args), reversed(node.defaults), strict=False)
            sources += [({argument.arg}, _words([default])) for argument, default in pairs]
    for words, _, (targets, values) in product((read, written), range(3), sources):
        words |= values if targets & words else set()
    return written - read


def _words(nodes: Iterable[ast.AST]) -> set[str]:
    inner = [part for node in nodes for part in ast.walk(node)]
    words = (getattr(part, field, None) for part in inner for field in ("id", "attr", "value"))
    return {word for word in words if isinstance(word, str)} - {"self", "Path", "os"}
