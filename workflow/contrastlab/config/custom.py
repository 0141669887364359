"""User-supplied functions, environments and files, each identified by a hash of its content."""

import ast
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import JsonValue

from contrastlab.config.sections import Section, suggest
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import require_file, write_text

DIGESTS = Path(".snakemake/contrastlab/digests")
MIN_CACHED_BYTES = 20 * 10**6  # bytes
MAX_FILES = 2 * 10**6
ENTRY_POINT = re.compile(r"[\w.]+:\w+")  # as Gymnasium's `register` takes it


class CustomFunction(Section):
    file: str
    name: str
    options: dict[str, JsonValue]
    code: str
    """A hash of the code that it uses in its file, and of the local modules that it imports."""

    @classmethod
    def at(cls, place: str, options: dict[str, JsonValue], given: Sequence[str]) -> Self:
        """Parses `file.py:function` or `file.py:Class`. It must accept the positional `given`."""
        file, _, name = place.rpartition(":")
        code = function_digest(Path(file), name)
        check_call(_parsed(Path(file)), place, given, list(options))
        return cls(file=file, name=name, options=options, code=code)


PluginKind = Literal[
    "loss", "miner", "encoder", "transition", "world_model_method", "encoder_method"
]


class Plugin(Section):
    """Custom code that replaces one part of the built-in method `base`, or is a whole method."""

    kind: PluginKind
    base: str | None
    function: CustomFunction | None
    """None when the code is passed from Python."""


class GymSource(Section):
    id: str
    options: dict[str, JsonValue]
    code: str | None
    """A digest of the module that registers it, if that lies in this folder."""

    @classmethod
    def of(cls, name: str, options: dict[str, JsonValue]) -> Self:
        files = _files_of(name.rpartition(":")[0], Path())
        return cls(id=name, options=options, code=_digest(_trees(files), Path()) if files else None)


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


def function_digest(path: Path, function: str) -> str:
    """Returns a hash of the function's code, ignoring comments, docstrings and unused functions."""
    trees = _trees([path])
    trees[path].body = _used_statements(trees[path], function, path)
    return _digest(trees, path.parent)


def local_modules(path: Path) -> set[Path]:
    """Returns the files whose code is in the digest of this one."""
    return {file.resolve() for file in _with_imports(_trees([path]), path.parent)}


def _digest(trees: dict[Path, ast.Module], folder: Path) -> str:
    sources = map(source_without_docstrings, _with_imports(trees, folder).values())
    return hashlib.sha256("\n".join(sources).encode()).hexdigest()


def _with_imports(trees: dict[Path, ast.Module], folder: Path) -> dict[Path, ast.Module]:
    """Adds everything that these files import from `folder`, or else from the working folder."""
    waiting = list(trees)
    while waiting:
        for module in _imports(trees[waiting.pop()]):
            files = _files_of(module, folder) or _files_of(module, Path())
            more = [file for file in files if file not in trees]
            trees |= _trees(more)
            waiting += more
    return trees


def _files_of(module: str, folder: Path) -> list[Path]:
    """Returns a local module's file or, for a package, all of its files."""
    if not (name := module.partition(".")[0]):
        return []
    return sorted([*folder.glob(f"{name}.py"), *(folder / name).rglob("*.py")])


def _trees(files: list[Path]) -> dict[Path, ast.Module]:
    return {file: _parsed(file) for file in files}


def _parsed(path: Path) -> ast.Module:
    require_file(path)
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) else ""
        raise ContrastlabError(f"{path}{line} is not valid Python: {error.args[0]}") from error


def _used_statements(tree: ast.Module, function: str, path: Path) -> list[ast.stmt]:
    defined = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if function not in (known := [node.name for node in defined]):
        fix = suggest(function, known) if known else "write one with def or class"
        raise ContrastlabError(f"{path} has no function or class {function}; {fix}")
    # A function's digest keeps all classes, as the names of released runs depend on that.
    if isinstance(defined[known.index(function)], ast.FunctionDef):
        defined = [node for node in defined if isinstance(node, ast.FunctionDef)]
    # Decorated definitions are always kept, since a decorator may register them.
    unused = [node for node in defined if node.name != function and not node.decorator_list]
    while True:
        kept = [node for node in tree.body if node not in unused]
        words = set(re.findall(r"\w+", source_without_docstrings(ast.Module(kept, []))))
        if not any(node.name in words for node in unused):
            return kept
        unused = [node for node in unused if node.name not in words]


def source_without_docstrings(tree: ast.Module) -> str:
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


def files_in(folder: Path) -> list[Path]:
    """Returns the folder's files recursively, through links, except hidden ones."""
    listed, count = [], 0
    for name, folders, names in os.walk(folder, followlinks=True):
        if (here := Path(name)).is_symlink() and any(map(here.samefile, here.parents)):
            raise ContrastlabError(f"{here} links to a folder that it is in")
        folders[:] = [one for one in folders if not one.startswith(".")]
        listed.append((here, names))  # making paths is slow, so it waits for the limit's check
        if (count := count + len(names)) > MAX_FILES:
            raise ContrastlabError(f"{folder} holds more than the limit of {MAX_FILES:,} files")
    files = [here / one for here, names in listed for one in names if not one.startswith(".")]
    for path in (path for path in files if not path.exists()):
        raise ContrastlabError(f"{path} links to {path.readlink()}, which is missing")
    return sorted(files)


def content_hash(path: Path) -> str:
    """Returns a hash of a file or folder. Large ones are cached, as every parse needs the hash."""
    files = files_in(path) if path.is_dir() else [path]
    file_stats = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_ctime_ns) for file in files
    ]
    cache_file = DIGESTS / hashlib.sha256(repr(file_stats).encode()).hexdigest()
    if cache_file.exists():
        return cache_file.read_text()
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            own = hashlib.file_digest(opened, "sha256").hexdigest()
        digest.update(ascii((file.relative_to(path).as_posix(), own)).encode())
    if sum(size for _, size, _ in file_stats) >= MIN_CACHED_BYTES:
        with suppress(OSError):  # another job may be writing the same file
            write_text(cache_file, digest.hexdigest())
    return digest.hexdigest()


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


def takes_option(place: str, option: str) -> bool:
    file, _, name = place.rpartition(":")
    taken = _signature(_parsed(Path(file)), name)
    return (
        not taken or bool(taken.kwarg) or option in [a.arg for a in taken.args + taken.kwonlyargs]
    )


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
