"""contrastlab bundle: one experiment in one file, for someone else to check."""

import ast
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from contrastlab import __version__
from contrastlab.config.machine import commit
from contrastlab.config.sources import command_line_settings
from contrastlab.config.user_code import Dependencies, dependencies_of, environment_dependencies
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.pipeline.build import Build
from contrastlab.records.record import INDEX, Record, write_record
from contrastlab.records.replay import write_outputs
from contrastlab.records.snapshot import snapshot, with_settings
from contrastlab.storage.files import RESULTS
from contrastlab.storage.packs import BUNDLE, WEIGHTS, new_zip
from contrastlab.storage.sharing import shareable_settings


def bundle(options: Namespace) -> None:
    build = Build(command_line_settings(options))
    name = f"experiments/{Path(options.experiment).name}"
    output, given = build.captioned(name), build.loaded.overrides
    datasets = {row.dataset for row in output.rows}
    settings = shareable_settings(given, build.settings.preset, datasets)
    settings["experiments"] = {output.short_name: given["experiments"][output.short_name]}
    if build.settings.methods:  # which chose its rows
        settings["methods"] = [*dict.fromkeys(row.method for row in output.rows)]
    code = _own_code(Build(settings), output)
    if not all((RESULTS / path).exists() for path in output.paths()):
        raise ContrastlabError(f"{name} has not finished with these settings and this code")
    versions = sorted({f"{one.name}=={one.version}\n" for one in distributions()})
    about = {"experiment": name, "contrastlab": __version__, "commit": commit()}

    with new_zip(options.bundle, BUNDLE, about, settings) as archive:
        pins = (line for line in versions if not line.startswith("contrastlab=="))
        archive.writestr("pinned-versions.txt", "".join(pins))
        for path, content in code.items():
            archive.writestr(path, content)
        _add_scores(archive, build, name)
        seeds = {Path(path).parent for path in output.paths()} if options.weights else ()
        for file in sorted(seed / one for seed in seeds for one in WEIGHTS):
            if (RESULTS / file).exists():
                archive.write(RESULTS / file, f"weights/{file.relative_to('runs')}")
    size, own = options.bundle.stat().st_size / 1e6, ", ".join(code) or "none"
    print(f"Wrote {options.bundle}, of {size:.1f} MB. Your files in it: {own}.")


def _add_scores(archive: zipfile.ZipFile, build: Build, name: str) -> None:
    """Adds a record of this output alone, and the tables that it gives."""
    with snapshot(build, figures=False) as (whole, folder):
        files = {path: whole.files[path] for path in whole.outputs[name].paths()}
        record = Record(preset=whole.preset, outputs={name: whole.outputs[name]}, files=files)
        write_record(folder, [with_settings(record, build)])
        write_outputs(record, folder, folder)
        for file in sorted({INDEX, *record.all_files()}):
            archive.write(folder / file, f"record/{file}")
        for table in sorted((folder / name).iterdir()):
            archive.write(table, f"tables/{table.name}")


def _own_code(build: Build, output: Output) -> dict[str, bytes]:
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
