"""contrastlab bundle: one experiment in one file, for someone else to check."""

import zipfile
from argparse import Namespace
from importlib.metadata import distributions
from pathlib import Path

from contrastlab import __version__
from contrastlab.config.machine import commit
from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import Build
from contrastlab.records.own_files import own_files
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
    code = own_files(Build(settings), output)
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
