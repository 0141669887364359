"""Finds all that a user's function or environment depends on, without running it.

That is the code which it reaches in its own file, each module that it imports and that is not an
installed package, and each file that this code or its options name.
"""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from contrastlab.config.named_files import named_files, strings_in
from contrastlab.config.sections import suggest
from contrastlab.errors import ContrastlabError
from contrastlab.storage.contents import content_hash
from contrastlab.storage.files import require_file

ENTRY_POINT = re.compile(r"[\w.]+:\w+")  # as Gymnasium's `register` takes it
# With any of these, the text of the code does not show what it uses.
ANY_DEFINITION = re.compile(r"(?<![\w.])(globals|locals|eval|exec)\(|vars\(\)|sys\.modules")
ANY_CLASS = re.compile(r"__subclasses__|__init_subclass__|metaclass=")
ANY_MODULE = re.compile(r"import_module|__import__")
ANY_FOLDER = re.compile(r"sys\.path|addsitedir")

Trees = dict[Path, ast.Module]


class Dependencies(NamedTuple):
    code: Trees
    files: list[Path]

    def digest(self) -> str:
        """Returns a hash that ignores comments, docstrings and where the files are."""
        parts = [*map(_source, self.code.values()), *map(content_hash, self.files)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def dependencies_of(
    path: Path, name: str, options: Mapping[str, Any], with_classes: bool = False
) -> Dependencies:
    """`with_classes` counts every class of a function's file, as the names of stored runs may."""
    used = ast.Module(_used_statements(parsed(path), name, path, with_classes), [])
    code = _with_imports({path: used}, path.parent, options)
    imported = {module.rpartition(".")[2] for tree in code.values() for module in _imports(tree)}
    is_open = path.stem in imported or ANY_DEFINITION.search(_source(used))
    if is_open or any(ANY_CLASS.search(_source(tree)) for tree in code.values()):
        code = _with_imports({path: parsed(path)}, path.parent, options)
    return Dependencies(code, named_files(code, options))


def environment_dependencies(module: str, options: Mapping[str, Any]) -> Dependencies:
    """An installed environment whose options name no file has none."""
    files = _files_of(module, Path()) or _files_elsewhere(module, [])
    code = _with_imports({file: parsed(file) for file in files}, Path(), options)
    return Dependencies(code, named_files(code, options))


def parsed(path: Path) -> ast.Module:
    require_file(path)
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) else ""
        raise ContrastlabError(f"{path}{line} is not valid Python: {error.args[0]}") from error


def is_installed(module: Path) -> bool:
    """Whether a top-level module's file or folder is a package's, which no one edits."""
    folder = module.parent
    return folder.name.endswith("-packages") or any(folder.glob("*.dist-info"))


def _with_imports(code: Trees, folder: Path, options: Mapping[str, Any]) -> Trees:
    """Adds all that these files import: from `folder`, the working folder, or elsewhere."""
    waiting, added = list(code), list[Path]()
    while waiting:
        tree = code[path := waiting.pop()]
        text, modules = _source(tree), list(_imports(tree))
        strings = sorted({*strings_in(tree), *strings_in(options)})
        if ANY_MODULE.search(text):
            modules += [one for one in strings if re.fullmatch(r"\w[\w.]*", one)]
        if ANY_FOLDER.search(text):
            places = product([Path(), *path.resolve().parents[:3]], ["", *strings])
            added += [base / one for base, one in places if os.path.isdir(base / one)]  # noqa: PTH112
        for module in modules:
            files = _files_of(module, folder) or _files_of(module, Path())
            for file in files or _files_elsewhere(module, added):
                if file not in code:
                    code[file] = parsed(file)
                    waiting.append(file)
    return code


def _files_of(module: str, folder: Path) -> list[Path]:
    """Returns a local module's file or, for a package, all of its files."""
    if not (name := module.partition(".")[0]):
        return []
    return sorted([*folder.glob(f"{name}.py"), *(folder / name).rglob("*.py")])


def _files_elsewhere(module: str, folders: Iterable[Path]) -> list[Path]:
    """Looks in `folders`, and where Python does: on PYTHONPATH, or in an editable install."""
    name, places = module.partition(".")[0], list[Path]()
    if name in ("", "contrastlab", *sys.stdlib_module_names):
        return []
    with suppress(ImportError, ValueError):
        if spec := find_spec(name):
            places = list(map(Path, spec.submodule_search_locations or [str(spec.origin)]))
    if any(map(is_installed, places)):
        return []
    folders = [*folders, *(place.parent for place in places)]
    return sorted({file.resolve() for folder in folders for file in _files_of(name, folder)})


def _used_statements(tree: ast.Module, name: str, path: Path, with_classes: bool) -> list[ast.stmt]:
    defined = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if name not in (known := [node.name for node in defined]):
        fix = suggest(name, known) if known else "write one with def or class"
        raise ContrastlabError(f"{path} has no function or class {name}; {fix}")
    if with_classes and isinstance(defined[known.index(name)], ast.FunctionDef):
        defined = [node for node in defined if isinstance(node, ast.FunctionDef)]
    # A decorator may register its definition, so that one counts as used.
    unused = [node for node in defined if node.name != name and not node.decorator_list]
    while True:
        kept = [node for node in tree.body if node not in unused]
        words = set(re.findall(r"\w+", _source(ast.Module(kept, []))))
        if not any(node.name in words for node in unused):
            return kept
        unused = [node for node in unused if node.name not in words]


def _source(tree: ast.Module) -> str:
    """The source without docstrings. Names of runs depend on this text, so it must not change."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    # Python versions differ in the quotes that they choose for f-strings.
    return ast.unparse(tree).replace('"', "'")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
        elif isinstance(node, ast.Constant) and ENTRY_POINT.fullmatch(str(node.value)):
            yield str(node.value).partition(":")[0]
