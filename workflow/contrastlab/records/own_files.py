"""Finds the user's code and files that one experiment needs, for a bundle."""

import ast
from collections.abc import Iterator
from pathlib import Path

from contrastlab.config.user_code import Dependencies, dependencies_of, environment_dependencies
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.pipeline.build import Build


def own_files(build: Build, output: Output) -> dict[str, bytes]:
    """Returns the files that the experiment's code needs, without their unused definitions."""
    used, files = dict[Path, set[int]](), set[Path]()
    for needs in _dependencies(build, output):
        files |= {file for file in needs.files if file.is_file()}
        for path, tree in needs.code.items():
            used.setdefault(path.resolve(), set()).update(node.lineno for node in tree.body)
    here = Path.cwd().resolve()
    if outside := [path for path in sorted({*used, *files}) if not path.is_relative_to(here)]:
        raise ContrastlabError(f"the experiment needs {outside[0]}: move it into this folder")
    contents = {path: _trimmed(path.read_bytes(), lines) for path, lines in used.items()}
    contents |= {path: path.read_bytes() for path in files}
    return {path.relative_to(here).as_posix(): contents[path] for path in sorted(contents)}


def _dependencies(build: Build, output: Output) -> Iterator[Dependencies]:
    experiment = build.settings.experiments[output.short_name]
    swept = {key: values for key, values in experiment.sweep.items() if key.startswith("options.")}
    places = [(one.function, one.options | swept) for one in experiment.methods]
    places += [(one.score, dict(one.options)) for one in experiment.scores]
    for entry in build.settings.datasets.values():
        places.append((entry.success, {}))
        if entry.gym:
            yield environment_dependencies(entry.gym.rpartition(":")[0], entry.options)
    for place, given in places:
        if place:
            yield dependencies_of(Path(place.rpartition(":")[0]), place.rpartition(":")[2], given)


def _trimmed(source: bytes, used: set[int]) -> bytes:
    """Cuts each function or class that starts on no `used` line, with the comments above it."""
    lines, cut, start = source.splitlines(keepends=True), set[int](), 0
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.lineno not in used:
            cut |= {*range(start or node.lineno - 1, node.end_lineno or 0)}
        start = node.end_lineno or 0
    return b"".join(line for number, line in enumerate(lines) if number not in cut)
