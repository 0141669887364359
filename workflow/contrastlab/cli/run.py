"""contrastlab run, and contrastlab init."""

import json
import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from contrastlab.config.load import PROJECT, preset_file
from contrastlab.config.sources import USER_CONFIG, parse_overrides, read_yaml
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import write_text

SNAKEMAKE = [sys.executable, "-m", "snakemake", f"--snakefile={PROJECT / 'Snakefile'}"]
HEADER = """\
# contrastlab reads this file when it runs in this folder, and --config overrides it.
# Below is every key, with the papers' value. To set one, remove the first "# " from its line and
# from the lines that it is nested in. What you leave as it is follows the preset.

preset: {preset}  # smoke, quick, overnight or paper
"""


def run(options: Namespace) -> None:
    """Becomes Snakemake, so that signals and the exit status need no passing on."""
    arguments: list[str] = []
    for word in options.arguments:
        flag, equals, value = word.partition("=")
        if flag == "--profile" and equals:
            arguments += [flag, _profile(value)]
        else:
            arguments.append(_profile(word) if arguments[-1:] == ["--profile"] else word)
    if not any(
        word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in arguments
    ):
        arguments.insert(0, "--cores=all")
    # Snakemake would answer a mistake in these with a traceback.
    for place, flag in enumerate(arguments):
        values = list(takewhile(lambda word: not word.startswith("-"), arguments[place + 1 :]))
        if flag in ("--config", "-C"):
            parse_overrides(values)
            arguments[place + 1 : place + 1 + len(values)] = map(_without_dots, values)
        for name in values if flag in ("--configfile", "--configfiles") else ():
            read_yaml(Path(name))
    os.execv(sys.executable, [*SNAKEMAKE, *arguments])


def _without_dots(pair: str) -> str:
    """Snakemake refuses `a3c.steps=3`, and takes `a3c={"steps": 3}`."""
    [(key, value)] = parse_overrides([pair]).items()
    return f"{key}={json.dumps(value)}" if "." in pair.partition("=")[0] else pair


def _profile(name: str) -> str:
    if name != "slurm" or Path(name).exists():
        return name
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise ContrastlabError(
            "--profile slurm needs the extra `slurm`: pip install snakemake-executor-plugin-slurm"
        )
    return str(PROJECT / "workflow/profiles/slurm")


def init(options: Namespace) -> None:
    if USER_CONFIG.exists():
        raise ContrastlabError(f"{USER_CONFIG} exists: edit it, or move it away first")
    shipped = (PROJECT / "config.yaml").read_text(encoding="utf-8")
    lines = shipped.partition("\npreset:")[2].splitlines()[1:]
    body = "".join(f"# {line}\n" if line else "\n" for line in lines)
    write_text(USER_CONFIG, HEADER.format(preset=preset_file(PROJECT, options.preset).stem) + body)
    print(f"Wrote {USER_CONFIG}.")
