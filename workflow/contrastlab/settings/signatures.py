"""Checks a call of the user's function without importing it, so before any job starts."""

import ast
from collections.abc import Sequence

from contrastlab.errors import ContrastlabError
from contrastlab.settings.sections import suggest


def check_call(tree: ast.Module, place: str, given: Sequence[str], options: Sequence[str]) -> None:
    """`given` are passed by position, and `options` by name."""
    name = place.rpartition(":")[2]
    *_, node = (n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name)
    if node.decorator_list:  # it may take anything
        return
    taken = node.args
    ordered = [one.arg for one in taken.posonlyargs + taken.args]
    if len(ordered) < len(given) and not taken.vararg:
        raise ContrastlabError(f"{place} must take ({', '.join(given)}), and then its options")
    named = dict(zip((one.arg for one in taken.kwonlyargs), taken.kw_defaults, strict=True))
    known = [*ordered[len(given) :], *named]
    for option in options:
        if option not in known and not taken.kwarg:
            mend = suggest(option, known) if known else "add it to its arguments"
            raise ContrastlabError(f"{place} has no option {option}; {mend}")
    needed = ordered[len(given) : len(ordered) - len(taken.defaults)]
    for option in [*needed, *(key for key, default in named.items() if default is None)]:
        if option not in options:
            raise ContrastlabError(f"{place} needs {option}: give it in `options`, or a default")
