"""The `contrastlab` command."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from contrastlab import __version__
from contrastlab.errors import USER_ERRORS, error_message
from contrastlab.progress import log

RECORDED, REPLAYED = Path("results/recorded"), Path("results/replayed")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    to_terminal = logging.StreamHandler()
    if words[:1] == ["run"] and words[1:] not in (["-h"], ["--help"]):  # the rest is Snakemake's
        options = argparse.Namespace(command="run:run", arguments=words[1:])
    else:
        options = _parser().parse_args(words)
    log.addHandler(to_terminal)
    log.setLevel(logging.INFO)
    try:
        # Imported only now, so that --help does not wait for torch.
        resolve_name(f"contrastlab.cli.{options.command}")(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except USER_ERRORS as error:
        print(f"contrastlab: {error_message(error)}", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(to_terminal)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="contrastlab")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(command=function)
        return added

    run = command("run", "run:run", "build targets in this folder")
    run.add_argument(
        "arguments", nargs="*", metavar="ARGUMENT", help="targets, and any of snakemake's options"
    )
    run.add_argument("--verbose", action="store_true", help="show Snakemake's own output")
    init = command("init", "init:init", "write a commented contrastlab.yaml in this folder")
    init.add_argument("--preset", default="quick", help="default: quick")
    status = command("status", "status:status", "show which trainings are done, running or failed")
    status.add_argument("targets", nargs="*", metavar="TARGET", help="list each of its runs")
    prune = command("prune", "prune:prune", "list the runs and data that are no longer used")
    prune.add_argument("--remove", action="store_true", help="also delete them")
    prune.add_argument(
        "--superseded", action="store_true", help="with --remove, also those that were corrected"
    )
    keep = command("keep", "keep:keep", "keep results across a change of code that alters none")
    either = keep.add_mutually_exclusive_group()
    either.add_argument("version", nargs="?", type=_count, metavar="N", help="default: list them")
    either.add_argument("--undo", action="store_true", help="name results by today's code again")

    merge = command("merge", "merge:merge", "copy in the runs and data of another folder")
    merge.add_argument("folder", type=Path, metavar="FOLDER", help="where another build ran")
    inspect = command(
        "inspect", "inspect:inspect", "say how data will be read, and draw its frames"
    )
    inspect.add_argument("path", metavar="PATH", help="a file, a folder, or an entry of `datasets`")
    inspect.add_argument("--sheet", type=Path, metavar="FILE", help="default: in results/inspect/")

    report = command("report", "report:report", "write the report of what has finished so far")
    record = command("record", "report:record", "keep the scores, curves and provenance of runs")
    record.add_argument("--replace", action="store_true", help="also where it has other runs")
    replay = command("replay", "report:replay", "rebuild tables, claims and report from a record")
    replay.add_argument(
        "--to", type=Path, default=REPLAYED, metavar="FOLDER", help=f"default: {REPLAYED}"
    )
    for recorded in (record, replay):
        recorded.add_argument(
            "folder",
            nargs="?",
            type=Path,
            default=RECORDED,
            metavar="RECORD",
            help=f"default: {RECORDED}",
        )

    rank = command("rank", "rank:rank", "score a model on episodes, by the C-SWM authors' protocol")
    rank.add_argument("model", type=Path, metavar="MODEL", help="a model.pt, ours or the authors'")
    rank.add_argument(
        "episodes", type=Path, metavar="EPISODES", help="ours, the authors', or a .npz"
    )
    rank.add_argument(
        "--forgive-duplicates",
        action="store_true",
        help="count a miss as a hit if the nearest candidate has the same true state, as Table 3",
    )
    rank.add_argument("--json", action="store_true", help="print only a JSON list")

    estimate = command("estimate", "estimate:estimate", "time a few steps, and cost a target")
    estimate.add_argument("targets", nargs="*", metavar="TARGET", help="as for snakemake")
    estimate.add_argument(
        "--cores",
        type=_count,
        default=os.cpu_count(),
        metavar="N",
        help="the build's (default: all)",
    )
    bench = command("bench", "bench:bench", "time the tuned computation against the plain one")
    bench.add_argument("--prepare", action="store_true", help="only collect the episodes of --data")
    check = command("check-gpu", "check_gpu:check_gpu", "try every method on a GPU, and time it")
    for timing, repeats in ((bench, 3), (check, 21)):
        timing.add_argument(
            "--data", type=Path, metavar="FOLDER", help="read episodes here, and keep new ones"
        )
        timing.add_argument(
            "--only", nargs="+", default=[], metavar="ROW", help="such as cswm, or cswm/pong_full"
        )
        timing.add_argument(
            "--repeats", type=_count, default=repeats, metavar="N", help=f"default: {repeats}"
        )
    for planning in (estimate, status, prune, report, record, inspect):
        planning.add_argument("--configfile", nargs="+", type=Path, default=[], metavar="FILE")
    for configured in (estimate, status, prune, report, record, inspect, bench, check):
        configured.add_argument(
            "--config", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="settings"
        )
    for reporting in (estimate, status, bench, check):
        reporting.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)
