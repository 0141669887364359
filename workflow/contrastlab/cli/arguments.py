"""The subcommands and their arguments. docs/commands.md is made from this file."""

import argparse
import os
from pathlib import Path

from contrastlab import __version__

RECORDED, REPLAYED = Path("results/recorded"), Path("results/replayed")
DETAILS = {
    "run": "It shows the jobs' progress, and ends with the table. It uses all cores unless you "
    "give --cores, and `--profile slurm` submits to a cluster. Other options go to Snakemake. "
    "With --verbose, or with one that asks for more than a build, such as --dry-run, you see "
    "Snakemake's own output. Otherwise that goes to results/logs/snakemake.log.",
    "init": "Every key is in it as a comment. It never replaces an existing file.",
    "status": "Alone, it shows what this folder has built. A training is done, running, waiting "
    "(for the build that is running), failed, partial (stopped at a checkpoint) or missing. "
    "--json gives `{output: {folder: state}}` for the settings at hand.",
    "prune": "A result is in use if today's code would make it, at any seed, from an unchanged "
    "preset, from the settings that you give, or from those of an output's last build at each "
    "preset. Of the rest, --remove deletes only what no settings can reuse: the trainings that "
    "your edits to the code have outdated, and folders with no work in them. The others are listed "
    "apart, as is everything on a scratch disk, and what a release has corrected.",
    "keep": "Use it after an edit such as renaming a variable; an upgrade does not need it. Alone, "
    "it lists the versions of the code that this folder was built with, and how each differs from "
    "today's. `keep N` reuses the results of version N until your next edit. Nothing checks that "
    "the edit was harmless, but each run.json keeps the commit that made it.",
    "merge": "It takes the seeds, data sets, agents and tunings that this folder lacks, or has "
    "not finished. It copies nothing that a link leads to, apart from a scratch disk.",
    "inspect": "It lists the episodes, frames, actions, labels and classes, and what is skipped, "
    "and prints an entry of `datasets` that leaves nothing open.",
    "report": "It also writes the comparison and the claims, and works while a build runs.",
    "record": "A record has no weights or episodes, so it fits in git.",
    "extend": "It takes the targets and settings of run, and skips each seed that the record has. "
    "It ends with the claims whose evidence has changed.",
    "export": "The pack holds the weights, settings, curves and scores, and says how to collect "
    "its episodes. `load_run` and `contrastlab rank` open it.",
    "bundle": "It holds the experiment's settings, your code that it uses, its scores and tables, "
    "and the versions of all packages. `replay` rebuilds the tables from it.",
    "replay": "RECORD may be a bundle. It trains nothing, runs no one's code, and says "
    "which outputs the record lacks the runs for.",
    "rank": "It ranks as `cl.rank` does, at 1, 5 and 10 steps. The episodes of a grid world or of "
    "three bodies form one pool, and others pools of 100, or one if they are fewer. --json gives a "
    "list of `steps`, `hits1`, `mrr` and `hits1_local`, in percent.",
    "estimate": "It scales the time of the most similar job that this folder or we have run. It "
    "counts every epoch of BVS-DIM, though jobs may stop early, and takes the middle candidate for "
    "a tuning's choice. "
    "--json gives `preset`, `cores`, `hours` and `memory_gb` (of the largest jobs together); "
    "and `jobs`, `core_hours`, `largest_job_gb` and `disk_gb`, in all and for each of the `steps`.",
    "bench": "It runs at the paper preset, on the CPU, and takes about 20 minutes and 16 GB. The "
    "kinds of row are cswm, stdim, bvsdim, probe and collect. --json gives the machine as run.json "
    "does, `allocator`, `preset`, `changes`, `repeats`, `times_smaller_on_disk`, and `rows` of "
    "`row`, `plain_seconds`, `tuned_seconds`, `ratio`, `floor_seconds`, `plain_peak_mb`, "
    "`tuned_peak_mb` and `errors`.",
    "check-gpu": "Each method trains at a tiny size, is interrupted, resumes and is scored. Its "
    "first loss must match the CPU's, its resumed curve the unbroken one, and no step may wait for "
    "the GPU. At the paper's size, steps of C-SWM-ER, ST-DIM and BVS-DIM must give the CPU's loss "
    "and gradient. The first row is also timed at each precision, for advice on which to use. "
    "Then the benchmark runs. A failed check gives exit status 1. --json adds to "
    "that of bench: `cards`; `methods`, each with `method`, `against_cpu`, `resumed`, `waits`, "
    "`error` and `passed`; `against_cpu` and `precisions`, each with `row`, `precision`, "
    "`seconds`, `errors`, `waits` and `passed`; and `advice`.",
}


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(prog="contrastlab")
    whole.add_argument("--version", action="version", version=__version__)
    commands = whole.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}. {DETAILS[name]}"
        added = commands.add_parser(name, help=summary, description=description)
        added.set_defaults(command=function)
        return added

    run = command("run", "run:run", "build targets in this folder")
    run.add_argument(
        "arguments", nargs="*", metavar="ARGUMENT", help="targets, and any of snakemake's options"
    )
    run.add_argument("--verbose", action="store_true", help="show Snakemake's own output")
    run.add_argument(
        "--recorded",
        action="store_true",
        help="take the seeds that our record has, or with --recorded=FOLDER another record's",
    )
    init = command("init", "init:init", "write a commented contrastlab.yaml in this folder")
    init.add_argument("--preset", default="quick", help="default: quick")
    status = command("status", "status:status", "show which trainings are done, running or failed")
    status.add_argument("targets", nargs="*", metavar="TARGET", help="list each of its trainings")
    prune = command("prune", "prune:prune", "list the runs and data that are no longer used")
    prune.add_argument("--remove", action="store_true", help="also delete them")
    prune.add_argument(
        "--superseded", action="store_true", help="with --remove, also those that were corrected"
    )
    prune.add_argument(
        "--reusable", action="store_true", help="with --remove, also those of other settings"
    )
    keep = command("keep", "keep:keep", "keep results across a change of code that alters none")
    either = keep.add_mutually_exclusive_group()
    either.add_argument(
        "version", nargs="?", type=_count, metavar="N", help="the version whose results to reuse"
    )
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
    record.add_argument(
        "--replace", action="store_true", help="drop recorded runs that clash with these"
    )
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

    extend = command("extend", "extend:extend", "train the seeds that a record lacks, and add them")
    extend.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="as for run")
    extend.add_argument("--record", type=Path, metavar="RECORD", help=f"default: {RECORDED}")
    export = command("export", "export:export", "pack a trained model in one file, to share it")
    export.add_argument("run", type=Path, metavar="RUN", help="a seed's folder in results/runs")
    export.add_argument("pack", type=Path, metavar="PACK", help="the .zip file to write")

    bundle = command("bundle", "bundle:bundle", "put an experiment in one file, for a reviewer")
    bundle.add_argument("experiment", metavar="NAME", help="an entry of `experiments`")
    bundle.add_argument("bundle", type=Path, metavar="BUNDLE", help="the .zip file to write")
    bundle.add_argument("--weights", action="store_true", help="add every seed's trained model")

    rank = command("rank", "rank:rank", "score a model on episodes, by the C-SWM authors' protocol")
    rank.add_argument(
        "model", type=Path, metavar="MODEL", help="a model.pt, ours or the authors', or a pack"
    )
    rank.add_argument(
        "episodes", type=Path, metavar="EPISODES", help="a file, or an entry of `datasets`"
    )
    rank.add_argument(
        "--forgive-duplicates",
        action=argparse.BooleanOptionalAction,
        help="count a miss as a hit if the nearest candidate has the same true state (default: "
        "as the paper does on that data set)",
    )
    rank.add_argument(
        "--copy-action",
        action=argparse.BooleanOptionalAction,
        help="for the authors' weights: whether they were trained with this flag",
    )
    rank.add_argument("--json", action="store_true", help="print the result as JSON")

    estimate = command("estimate", "estimate:estimate", "say what a target will cost")
    estimate.add_argument("targets", nargs="*", metavar="TARGET", help="as for snakemake")
    estimate.add_argument(
        "--cores",
        type=_count,
        default=os.cpu_count(),
        metavar="N",
        help="the cores of the build (default: all)",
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
            "--repeats",
            type=_count,
            default=repeats,
            metavar="N",
            help=f"runs of each side (default: {repeats})",
        )
    plans = estimate, status, prune, report, record, export, bundle, inspect
    for planning in plans:
        planning.add_argument(
            "--configfile",
            nargs="+",
            action="extend",
            type=Path,
            default=[],
            metavar="FILE",
            help="files of settings",
        )
    for configured in (*plans, bench, check):
        configured.add_argument(
            "--config",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help="settings, after any target",
        )
    for reporting in (estimate, status, bench, check):
        reporting.add_argument("--json", action="store_true", help="print the result as JSON")
    return whole


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)
