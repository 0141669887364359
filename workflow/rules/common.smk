# Builds the graph of jobs, and gives the rules their inputs, commands and resources from it.
# Every cluster job parses this again, so it must not import torch, pandas or the emulator.

import os
import sys
import time
from pathlib import Path

ROOT = Path(workflow.basedir)
CONDA_ENV = str(ROOT / "envs/conda.yaml")
RUN_JOB = (
    "python -m contrastlab.pipeline.run_job {params.job:q} --threads {threads} --log {log[0]:q}"
)
# Priority of data and scoring jobs over training, so that a partial build has scores to report.
SCORING_PRIORITY = 1
SUMMARIES = ("results/comparison.", "results/claims", "results/report.html")
JOBS = {}  # by rule and wildcards, as Snakemake asks about each job several times

# Use the package that this Snakefile came with, and this Python, even if it is not activated.
SOURCE = ROOT / "workflow"
if not (SOURCE / "contrastlab").exists():
    # The package is pip-installed. Put a symlink to it on the path, not all of site-packages,
    # which would shadow the packages of the conda environment under --sdm conda.
    SOURCE = Path(".snakemake/contrastlab/path").resolve()
    if (SOURCE / "contrastlab").resolve() != ROOT.parent.resolve():
        SOURCE.mkdir(parents=True, exist_ok=True)
        (SOURCE / "contrastlab").unlink(missing_ok=True)
        (SOURCE / "contrastlab").symlink_to(ROOT.parent.resolve())
sys.path.insert(0, str(SOURCE))
for variable, folder in [("PYTHONPATH", SOURCE), ("PATH", Path(sys.executable).parent)]:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.getenv(variable)]))
# With --sdm conda, Snakemake takes PYTHONPATH away from jobs.
os.environ.update(CONTRASTLAB_HOME=str(SOURCE))
shell.prefix('set -euo pipefail; export PYTHONPATH="${{PYTHONPATH:-$CONTRASTLAB_HOME}}"; ')

from contrastlab.jobs.graph import BASE_MB
from contrastlab.jobs.outputs import SUFFIXES
from contrastlab.pipeline.snakemake_hooks import Session, command_of, exit_on_user_error
from contrastlab.pipeline.snakemake_internals import Invocation
from contrastlab.storage.checkpoints import UNFINISHED

with exit_on_user_error():
    session = Session(called := Invocation(workflow))
build, settings = session.build, session.build.settings
SEEDS_PER_GPU = 1 if settings.device == "cpu" else settings.jobs_per_gpu
EXPERIMENTS = [f"results/{name}" for name in build.groups["experiments"]]
SHORT_JOBS_TOGETHER = 4  # each on a core of its own

# A dummy input that forces a rerun. It is rewritten at every build, with new content, because
# Snakemake compares checksums as well as modification times.
FORCE_RERUN, STARTED = ".snakemake/contrastlab/now", time.time()
if called.is_main:
    Path(FORCE_RERUN).parent.mkdir(parents=True, exist_ok=True)
    Path(FORCE_RERUN).write_text(str(STARTED))


onstart:
    session.on_start(workflow.cores if called.runs_locally else None)


onsuccess:
    session.on_success()


onerror:
    session.on_error()


wildcard_constraints:
    **dict.fromkeys(["agent", "data", "run", "tuning", "name", "part"], "[^/]+"),
    seed=r"0|[1-9]\d*",


def outputs_of(rule, wildcards):
    return expand(getattr(rules, rule).output, **wildcards)


def job_of(rule, wildcards):
    key = rule, *wildcards
    if key not in JOBS or JOBS[key].output in build.graph.lazy_jobs:
        JOBS[key] = session.job(outputs_of(rule, wildcards)[0])
    return JOBS[key]


def command(rule):
    return lambda wildcards: command_of(job_of(rule, wildcards), build.graph)


def upstream(rule, name):
    """Returns the input function for the files that the rule's jobs need under this name.

    A job that is up to date gets them as `ancient`, so that their times do not count. It is not
    given one that was deleted, or making that again for another job would rerun this one.
    """

    def paths(wildcards):
        job = job_of(rule, wildcards)
        if session.will_run(job):
            return job.needs(name)
        return [
            ancient(path) for path in job.needs(name) if name == "shards" or Path(path).exists()
        ]

    return paths


def when_stale(rule):
    """Returns an input function that reruns an outdated table, or a stopped training's curve."""

    def paths(wildcards):
        job = job_of(rule, wildcards)
        found = [path for path in map(Path, job.files) if path.exists()]
        if not (found and called.is_main and session.will_run(job)):
            return []
        for path in (path for path in found if path.stat().st_mtime >= STARTED):
            os.utime(path, (STARTED - 60,) * 2)  # clock skew dated it in the future
        return [FORCE_RERUN]

    return paths


def other_targets(wildcards):
    """Returns the other requested targets, as inputs that make a summary job run last."""
    files = []
    for target in called.targets if called.is_main else ():
        is_rule = target in (*build.groups, "default") or target.rstrip("/") in EXPERIMENTS
        files += build.files_of(target) if is_rule else [target]
    others = [file for file in files if file not in ("compare", "page")]
    return [FORCE_RERUN, *(f for f in others if not os.path.relpath(f).startswith(SUMMARIES))]


def cluster_resources(rule, long=False, gpu=False):
    """Memory and time grow linearly with the attempt. `long` jobs get 4 times the time limit."""
    slurm, gpu = settings.slurm, gpu and settings.device != "cpu"
    minutes = slurm.minutes if long else -(-slurm.minutes // 4)
    # Inside a cluster's job, a step gets the job's GPU unasked.
    chosen = slurm.resources(gpu) if called.is_main else {}
    # On a cluster as text, or a group of jobs would ask for the sum.
    one_gpu = lambda wildcards: 1 if called.runs_locally else "1"
    return {
        **({"gpu": one_gpu} if gpu and called.is_main and not slurm.gres else {}),
        "mem_mb": lambda wildcards, attempt: attempt
        * (BASE_MB + job_of(rule, wildcards).memory_mb),
        "runtime": lambda wildcards, attempt: attempt * minutes,
        # Passed as functions, because Snakemake would evaluate a plain string as an expression.
        **{key: lambda wildcards, value=value: value for key, value in chosen.items()},
    }


def begun_first(rule):
    """Returns a priority function that continues stopped trainings before it starts others."""

    def priority(wildcards):
        begun = Path(job_of(rule, wildcards).log).with_suffix(UNFINISHED).exists()
        return SCORING_PRIORITY / 2 if begun else 0

    return priority


def seeds_together(rule, count):
    """Returns a group, in which up to `count` seeds of a run share one job of a cluster."""
    return (lambda wildcards: called.group(rule, wildcards.run, count)) if count > 1 else None


def regex_of(names):
    return "|".join(sorted(set(names))) or "(?!)"


def planned_outputs_regex(rule, part):
    """Returns a regex of this rule's output folders or stems, to tell it from a similar rule."""
    jobs = (job for job in build.graph.jobs.values() if job.rule == rule)
    return regex_of(job.folder if part == "folder" else Path(job.output).stem for job in jobs)


def declared_outputs_regex(rule):
    """A pattern for the names of the tables or figures that this rule makes."""
    return regex_of(name for name, output in build.definitions.items() if output.rule == rule)


def trained(weights, curve="loss.csv"):
    """A training's outputs. With `update`, a forced job keeps the old ones until it has new ones."""
    return [
        update(str(Path(weights).with_name(name)))
        for name in (Path(weights).name, curve, "run.json")
    ]


def report_files(rule, stem="results/{output}"):
    """The files of a table or figure. Its main file and its PNG go into `snakemake --report`."""
    shown = [SUFFIXES[rule][0], *(s for s in SUFFIXES[rule] if s.endswith((".png", "welch.csv")))]
    category = lambda wildcards: os.path.dirname(stem.format(**wildcards))
    reported = {suffix: report(stem + suffix, category=category) for suffix in shown}
    return [update(reported.get(suffix, stem + suffix)) for suffix in SUFFIXES[rule]]
