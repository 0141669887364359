"""A digest of the package's code that a function can reach, found without importing it.

Comments, docstrings, layout, log lines and the wording of errors are left out.
"""

import ast
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from contrastlab.config.load import PACKAGE

# These only report on the work, so editing them cannot change a result.
IGNORED_MODULES = (
    "contrastlab.config.machine",
    "contrastlab.errors",
    "contrastlab.progress",
    "contrastlab.jobs.names",
    "contrastlab.training.run_record",
    "contrastlab.training.watching",
)
# Decorators without side effects. Any other may register its function, which then counts as used.
PLAIN_DECORATORS = ("cache", "compiled", "contextmanager", "dataclass", "torch.no_grad")
NEVER_ON_IMPORT = ("TYPE_CHECKING", "__name__ == '__main__'")


@dataclass
class _Code:
    tokens: list[str] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    """Dotted names, such as `torch.nn.Linear`."""


@dataclass
class _Module:
    definitions: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    """Top-level statements by the name they define. The key "" holds the remaining ones."""
    imports: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Maps each imported name to its full dotted names. The key "" holds all imported modules."""


@cache
def code_digest(*roots: str, skipped: tuple[str, ...] = ()) -> str:
    """Returns a digest of `roots` and all that they use. A root is `module:name`, or a module."""
    # Parsing the package takes a second, so digests are kept beside Python's bytecode.
    key = hashlib.sha256(repr((roots, skipped)).encode()).hexdigest()[:16]
    kept, checksum = PACKAGE / f"__pycache__/{key}.digest", _parsed_sources()[1]
    with suppress(OSError, ValueError):
        if (known := json.loads(kept.read_bytes())).get(checksum):
            return str(known[checksum])
    digest = _computed_digest(roots, skipped)
    with suppress(OSError):
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps({checksum: digest}))
    return digest


def _computed_digest(roots: tuple[str, ...], skipped: tuple[str, ...]) -> str:
    reached = dict.fromkeys(skipped, "")
    waiting = [root.replace(":", ".") for root in roots]
    while waiting:
        name = waiting.pop()
        if name not in reached:
            reached[name], uses = _visit(name)
            waiting += uses
    found = {name: text for name, text in reached.items() if text}
    return hashlib.sha256(json.dumps(found, sort_keys=True).encode()).hexdigest()[:16]


def source_checksum() -> str:
    """Returns a checksum of all source files. It is much faster to compute than a code digest."""
    return _read_sources()[1]


def _read_sources() -> tuple[dict[Path, bytes], str]:
    sources = {path: path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))}
    return sources, hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]


_parsed_sources = cache(_read_sources)
"""Read once, so that a digest belongs to its checksum even if a file is edited meanwhile."""


def clear_caches() -> None:
    """Makes the next digest read the files again."""
    for function in (code_digest, _parsed_sources, _visit, _parse, _source_files):
        function.cache_clear()


@cache
def _visit(full_name: str) -> tuple[str, list[str]]:
    """Returns the code behind a name, and the full names that it uses.

    `module` means the whole module, and `module.` only the statements that run on import.
    """
    module, rest = _split(full_name)
    if not module or module in IGNORED_MODULES:
        return "", []
    parsed = _parse(module)
    if module == full_name:
        return "", [f"{module}.{name}" for name in ["", *parsed.definitions, *parsed.imports]]
    name, dot, attribute = rest.partition(".")
    code, origins = _Code(), sorted(parsed.imports.get(name, ()))
    if not name:
        uses = [f"{imported}." for imported in [module.rpartition(".")[0], *origins]]
    elif dot:
        uses = [f"{origin}.{attribute}" for origin in origins if _in_package(origin)]
        return "", uses if uses and name not in parsed.definitions else [f"{module}.{name}", *uses]
    else:
        code.tokens += origins
        starred = [f"{origin}.{name}" for origin in parsed.imports.get("*", ())]
        uses = [f"{module}.", *origins, *starred]
    _add_tokens(parsed.definitions.get(name, []), code)
    return " ".join(code.tokens), [*uses, *(f"{module}.{used}" for used in code.uses)]


def _split(full_name: str) -> tuple[str, str]:
    """Returns the longest prefix that is a module of the package, if any, and the rest."""
    module = full_name.removesuffix(".")
    while _in_package(module) and not _file_of(module):
        module = module.rpartition(".")[0]
    return (module, full_name[len(module) + 1 :]) if _in_package(module) else ("", "")


def _in_package(name: str) -> bool:
    return name.partition(".")[0] == "contrastlab"


def _file_of(module: str) -> Path | None:
    return _source_files().get(module)


@cache
def _source_files() -> dict[str, Path]:
    names = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in _parsed_sources()[0]}
    return {
        ".".join(["contrastlab", *parts]).removesuffix(".__init__"): path
        for parts, path in names.items()
    }


@cache
def _parse(module: str) -> _Module:
    path, parsed = _source_files()[module], _Module()
    tree = ast.parse(_parsed_sources()[0][path], path)
    package = module.split(".")[: None if path.stem == "__init__" else -1]
    for statement in tree.body:
        runs = not (
            isinstance(statement, ast.If) and ast.unparse(statement.test) in NEVER_ON_IMPORT
        )
        for node in [statement, *_statements(statement)]:
            for local_name, origin, imported in _imports(node, package):
                parsed.imports[local_name].add(origin)
                parsed.imports[""].update([imported] * runs)
        for name in _defined_by(statement) if runs else ():
            parsed.definitions[name].append(statement)
    return parsed


def _imports(node: ast.AST, package: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yields (local name, full dotted name, loaded module) for each name that is imported."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            origin = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or origin, origin, alias.name
    elif isinstance(node, ast.ImportFrom):
        parents = package[: len(package) + 1 - node.level] if node.level else []
        module = ".".join([*parents, *filter(None, [node.module])])
        for alias in node.names:
            origin = module if alias.name == "*" else f"{module}.{alias.name}"
            yield alias.asname or alias.name, origin, origin if _file_of(origin) else module


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yields all nested statements. ast.walk would also visit every expression."""
    for key in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, key, ()):
            yield inner
            yield from _statements(inner)


def _defined_by(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
            decorators = (ast.unparse(one).partition("(")[0] for one in statement.decorator_list)
            if any(decorator not in PLAIN_DECORATORS for decorator in decorators):
                yield ""
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            yield name
        case _:
            yield ""


def _add_tokens(node: object, code: _Code) -> None:
    """Adds a syntax tree to `code`. Unlike ast.dump, this is stable across Python versions."""
    match node:
        case list():
            for item in node:
                _add_tokens(item, code)
        case ast.Expr(value=ast.Constant() | ast.Call(func=ast.Attribute(value=ast.Name("log")))):
            pass
        case ast.Raise(exc=ast.Call(func=kind)):
            code.tokens.append("raise")
            _add_tokens(kind, code)
        case ast.JoinedStr(values=parts):
            code.tokens.append("f-string")
            _add_tokens([part for part in parts if getattr(part, "value", None) != ""], code)
        case ast.Name() | ast.Attribute() if name := _dotted(node):
            code.tokens.append(name)
            code.uses.add(name)
        case ast.AST():
            code.tokens.append(f"{type(node).__name__}(")
            for key, value in ast.iter_fields(node):
                if key != "ctx" and value is not None and value != []:
                    code.tokens.append(f"{key}=")
                    _add_tokens(value, code)
            code.tokens.append(")")
        case _:
            code.tokens.append(ascii(node))


def _dotted(node: ast.expr) -> str:
    """Returns `a.b.c` for that expression, and "" for any that is not a chain of names."""
    if isinstance(node, ast.Attribute) and (before := _dotted(node.value)):
        return f"{before}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
