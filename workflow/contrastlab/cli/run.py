"""contrastlab run: builds targets with Snakemake, and shows how far it is."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from argparse import ArgumentError, ArgumentParser, Namespace
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from contrastlab.cli.arguments import RECORDED
from contrastlab.cli.display import print_table
from contrastlab.config.load import PROJECT
from contrastlab.config.sources import command_line_settings, parse_overrides, read_yaml
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import LARGE_FOLDERS
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.pipeline.folder import lock_folder
from contrastlab.progress import clock, log
from contrastlab.records.taking import take_recorded

SNAKEMAKE = [sys.executable, "-m", "snakemake", f"--snakefile={PROJECT / 'Snakefile'}"]
SLURM_PROFILE = PROJECT / "workflow/profiles/slurm"
PR_SET_PDEATHSIG = 1


def run(options: Namespace) -> None:
    records = [word for word in options.arguments if word.partition("=")[0] == "--recorded"]
    arguments = snakemake_arguments([word for word in options.arguments if word not in records])
    for word in records:
        _take(Path(word.partition("=")[2] or PROJECT / RECORDED).expanduser(), arguments)
    if "--verbose" in arguments:
        arguments.remove("--verbose")  # a second one is Snakemake's own
        _become_snakemake(arguments)
    if not (asked := ordinary_build(arguments)):
        _become_snakemake(arguments)
    build, targets = Build(command_line_settings(asked)), asked.targets or [DEFAULT_TARGET]
    if not all(_is_in_the_graph(build, target) for target in targets):
        _become_snakemake(arguments)
    if not (files := [file for target in targets for file in build.files_of(target)]):
        log.info("There is nothing to build for %s with these settings.", " ".join(targets))
        return
    began, others = time.monotonic(), [word for word in arguments if word not in targets]
    build_with_display([*_paths(build, targets), *others])
    _show_results(build, files)
    log.info("Finished in %s.", clock(time.monotonic() - began))


def _take(record: Path, arguments: list[str]) -> None:
    asked, _ = _build_options().parse_known_args(arguments)
    build, targets = Build(command_line_settings(asked)), asked.targets or [DEFAULT_TARGET]
    taken = take_recorded(build, [n for target in targets for n in build.names_in(target)], record)
    log.info("Took the scores of %d seed(s) from %s.", taken, record)


def _paths(build: Build, targets: list[str]) -> list[str]:
    """Snakemake knows an output by its files, and not by a name such as `table3`."""
    return [build.files_of(t)[0] if t in build.definitions else t for t in targets]


def _is_in_the_graph(build: Build, target: str) -> bool:
    """The graph knows only one file of each data set's or run's job, and Snakemake all of them."""
    path = os.path.relpath(target)
    if not path.startswith(tuple(f"results/{folder}/" for folder in LARGE_FOLDERS)):
        return True
    with suppress(ContrastlabError):
        return bool(build.graph[path])
    return False


def ordinary_build(arguments: list[str]) -> Namespace | None:
    """Returns the targets and settings, or None if an option may ask for more than a build."""
    with suppress(ArgumentError):
        asked, unknown = _build_options().parse_known_args(arguments)
        if not (unknown or os.getenv("SNAKEMAKE_PROFILE")):  # a profile can hold any option
            return asked
    return None


def _build_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--resources", "--res", nargs="*")
    parser.add_argument("--keep-going", "-k", action="store_true")
    parser.add_argument("--profile", choices=[str(SLURM_PROFILE)])
    for flags in (["--cores", "-c"], ["--jobs", "-j"], ["--local-cores"], ["--retries", "-T"]):
        parser.add_argument(*flags, nargs="?")
    return parser


def _become_snakemake(arguments: list[str]) -> NoReturn:
    with suppress(ArgumentError, ContrastlabError):  # Snakemake reports what is wrong
        asked, _ = _build_options().parse_known_args(arguments)
        if names := [target for target in asked.targets if "." not in target]:
            paths = _paths(Build(command_line_settings(asked)), names)
            path_of = dict(zip(names, paths, strict=True))
            arguments = [path_of.get(word, word) for word in arguments]
    os.execv(sys.executable, [*SNAKEMAKE, *arguments])


def build_with_display(arguments: list[str]) -> None:
    """Runs Snakemake with our logger, and exits unless it succeeds."""
    lock_folder().release()  # before the logger replaces the log of a build that is running
    command = [*SNAKEMAKE, *arguments, "--logger", "contrastlab", "--quiet", "host"]
    snakemake = subprocess.Popen(command, preexec_fn=_end_with_parent)
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        if number == signal.SIGTERM or not _gets_ctrl_c():
            snakemake.send_signal(number)

    usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    snakemake.wait()
    for number, handler in usual.items():
        signal.signal(number, handler)

    if stops:
        log.info("Stopped. Run the same command to continue: no finished work is lost.")
        sys.exit(128 + stops[0])
    if snakemake.returncode:
        sys.exit(1)


def _end_with_parent() -> None:
    """So that killing this command kills Snakemake, which holds the folder's lock."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _gets_ctrl_c() -> bool:
    """A terminal sends Ctrl-C to Snakemake and its jobs too."""
    with suppress(OSError), Path("/dev/tty").open() as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _show_results(build: Build, files: list[str]) -> None:
    """Prints the table, if one was asked for, and where the files are."""
    paths_of = {one.paths[0]: one.paths for one in build.definitions.values()}
    made = [[*filter(os.path.exists, paths_of.get(file, [file]))] for file in dict.fromkeys(files)]
    if len(made) == 1 and (tables := [path for path in made[0] if path.endswith(".md")]):
        print_table(Path(tables[0]))
    for first, *others in filter(None, made):
        beside = ", ".join(Path(path).name for path in others)
        print(f"Wrote {first}" + (f", and beside it {beside}." if others else "."), flush=True)


def snakemake_arguments(words: list[str]) -> list[str]:
    arguments: list[str] = []
    for word in words:
        flag, equals, value = word.partition("=")
        if flag == "--profile" and equals:
            arguments += [flag, _profile(value)]
        else:
            arguments.append(_profile(word) if arguments[-1:] == ["--profile"] else word)
    if not any(
        word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in arguments
    ):
        arguments.insert(0, "--cores=all")
    for flags in (("--config", "-C"), ("--configfile", "--configfiles")):
        arguments = _given_once(arguments, flags)
    # Snakemake would answer a mistake in these with a traceback.
    for place, flag in enumerate(arguments):
        values = list(takewhile(lambda word: not word.startswith("-"), arguments[place + 1 :]))
        if flag in ("--config", "-C"):
            parse_overrides(values)
            arguments[place + 1 : place + 1 + len(values)] = map(_without_dots, values)
        for name in values if flag in ("--configfile", "--configfiles") else ():
            read_yaml(Path(name))
    return arguments


def _given_once(arguments: list[str], flags: tuple[str, str]) -> list[str]:
    """Joins the values of a repeated option, of which Snakemake would read only the last."""
    others, values, taking = list[str](), list[str](), False
    for word in arguments:
        taking = word in flags if word.startswith("-") else taking
        (values if taking else others).extend([word] * (word not in flags))
    return [*others, flags[0], *values] if sum(map(arguments.count, flags)) > 1 else arguments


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
    return str(SLURM_PROFILE)
