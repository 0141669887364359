"""User-supplied functions, environments and files, each identified by a hash of its content."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from contrastlab.config.sections import Section, suggest
from contrastlab.config.user_code import dependencies_of, environment_dependencies, parsed
from contrastlab.errors import ContrastlabError
from contrastlab.storage.contents import content_hash

NATIVE_FRAMES = re.compile(r"^ +native_frames(: bool)? = True$", re.MULTILINE)


class CustomFunction(Section):
    file: str
    name: str
    options: dict[str, JsonValue]
    code: str
    """A hash of all that it depends on: see user_code.py."""

    @classmethod
    def at(cls, place: str, options: dict[str, JsonValue], given: Sequence[str]) -> Self:
        """Parses `file.py:function` or `file.py:Class`. It must accept the positional `given`."""
        file, _, name = place.rpartition(":")
        code = dependencies_of(Path(file), name, options).digest()
        check_call(parsed(Path(file)), place, given, list(options))
        return cls(file=file, name=name, options=options, code=code)

    def takes_native_frames(self) -> bool:
        """Whether a class that it uses says so. Planning must not run the code to ask."""
        trees = dependencies_of(Path(self.file), self.name, self.options).code.values()
        return any(NATIVE_FRAMES.search(ast.unparse(tree)) for tree in trees)

    def code_now(self, with_classes: bool = False) -> str:
        """Returns what `code` would be for the files as they are now."""
        return dependencies_of(Path(self.file), self.name, self.options, with_classes).digest()


class GymSource(Section):
    id: str
    options: dict[str, JsonValue]
    code: str | None
    """A digest of the module that registers it, and of what that and its options name."""

    @classmethod
    def of(cls, name: str, options: dict[str, JsonValue]) -> Self:
        needs = environment_dependencies(name.rpartition(":")[0], options)
        return cls(id=name, options=options, code=needs.digest() if any(needs) else None)


class UserFile(Section):
    """A user's file or folder. Result names depend on its content only, so it can be moved."""

    path: str
    content: str

    @classmethod
    def at(cls, path: Path) -> Self:
        if not path.exists():
            raise ContrastlabError(f"{path} does not exist")
        return cls(path=str(path), content=content_hash(path))

    def verified_path(self) -> Path:
        if content_hash(Path(self.path)) != self.content:
            raise ContrastlabError(changed_during_build(self.path))
        return Path(self.path)


def changed_during_build(path: str) -> str:
    return f"{path} has changed since the build began: start the build again"


def check_call(tree: ast.Module, place: str, given: Sequence[str], options: Sequence[str]) -> None:
    """Checks that the code accepts `given` as positional and `options` as keyword arguments."""
    if not (taken := _signature(tree, place.rpartition(":")[2])):
        return
    ordered = [one.arg for one in taken.args]
    if len(ordered) < len(given) and not taken.vararg:
        raise ContrastlabError(f"{place} must take ({', '.join(given)}), and then its options")
    named = dict(zip((one.arg for one in taken.kwonlyargs), taken.kw_defaults, strict=True))
    known = [*ordered[len(given) :], *named]
    for option in options:
        if option not in known and not taken.kwarg:
            fix = suggest(option, known) if known else "add it to its arguments"
            raise ContrastlabError(f"{place} has no option {option}; {fix}")
    needed = ordered[len(given) : len(ordered) - len(taken.defaults)]
    for option in [*needed, *(key for key, default in named.items() if default is None)]:
        if option not in options:
            raise ContrastlabError(f"{place} needs {option}: give it in `options`, or a default")


def takes_option(place: str, option: str, by_name: bool = False) -> bool:
    """Unless it must be taken `by_name`, code whose signature leaves it open takes any."""
    file, _, name = place.rpartition(":")
    taken = _signature(parsed(Path(file)), name)
    is_named = bool(taken and option in [a.arg for a in taken.args + taken.kwonlyargs])
    return is_named or (not by_name and (not taken or bool(taken.kwarg)))


def _signature(tree: ast.Module, name: str) -> ast.arguments | None:
    """Returns the arguments without `self`. None if they are inherited or decorated."""
    node = _definition(tree.body, name)
    is_class = isinstance(node, ast.ClassDef)
    if isinstance(node, ast.ClassDef):
        node = _definition(node.body, "__init__")
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return None
    node.args.args = (node.args.posonlyargs + node.args.args)[is_class:]
    return node.args


def _definition(body: list[ast.stmt], name: str) -> ast.stmt | None:
    return next((node for node in reversed(body) if getattr(node, "name", None) == name), None)
