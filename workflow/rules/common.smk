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
BASE_MB = 1500  # memory of Python, PyTorch and the Snakemake process that wraps a cluster job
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

from contrastlab.jobs.outputs import SUFFIXES
from contrastlab.pipeline.snakemake_hooks import Session, command_of, exit_on_user_error
from contrastlab.pipeline.stamps import is_current
from contrastlab.storage.checkpoints import UNFINISHED

# Snakemake does not document the attributes of `workflow` that this file uses. pyproject.toml
# bounds its version for that reason.
IS_MAIN, given = workflow.is_main_process, workflow.config_settings

with exit_on_user_error():
    session = Session(
        given.configfiles, given.config_args, lambda: workflow.dag_settings.targets, IS_MAIN
    )
build, settings = session.build, session.build.settings
SEEDS_PER_GPU = 1 if settings.device == "cpu" else settings.jobs_per_gpu
SHORT_JOBS_TOGETHER = 4  # each on a core of its own

# A dummy input that forces a rerun. It is rewritten at every build, with new content, because
# Snakemake compares checksums as well as modification times.
FORCE_RERUN, STARTED = ".snakemake/contrastlab/now", time.time()
if IS_MAIN:
    Path(FORCE_RERUN).parent.mkdir(parents=True, exist_ok=True)
    Path(FORCE_RERUN).write_text(str(STARTED))


onstart:
    session.on_start(runs_locally=workflow.local_exec)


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
    return lambda wildcards: command_of(job_of(rule, wildcards))


def inputs(rule):
    """Returns the rule's input function. Modification times never decide whether a job runs."""

    def of(wildcards):
        job = job_of(rule, wildcards)
        if not job.rebuilt_when_stale:
            # Snakemake keeps an existing output if one of its inputs cannot be made, so a finished
            # job is given a nonexistent input, whose name explains this to the user.
            finished = IS_MAIN and os.path.exists(job.output)
            impossible_input = f"{job.output} is finished, and is only made again if you delete it"
            if IS_MAIN and not finished and rule.count("train") and has_partial_target(job):
                workflow.dag.forcefiles.add(job.output)
            return [impossible_input] if finished else job.needs()
        if is_current(job, build.graph):
            return [ancient(path) for path in [*job.needs(), FORCE_RERUN]]
        for output in map(Path, outputs_of(rule, wildcards)):
            if output.exists() and output.stat().st_mtime >= STARTED:
                os.utime(output, (STARTED - 60,) * 2)  # clock skew dated it in the future
        return [*job.needs(), FORCE_RERUN]

    return of


def has_partial_target(job):
    """Whether a stopped training's curve or log is asked for. Snakemake would take it as built."""
    record = Path(job.output).with_name("run.json")  # which is empty after a failure
    asked = (Path(os.path.relpath(target)).parent for target in workflow.dag_settings.targets)
    return record.parent in asked and not (record.exists() and record.stat().st_size)


def other_targets(wildcards):
    """Returns the other requested targets, as inputs that make a summary job run last."""
    files = []
    for target in workflow.dag_settings.targets if IS_MAIN else ():
        if workflow.is_rule(target):
            files += [file for file in workflow.get_rule(target).input if not callable(file)]
        elif not os.path.relpath(target).startswith(SUMMARIES):
            files.append(target)
    return [FORCE_RERUN, *files]


def cluster_resources(rule, long=False, gpu=False):
    """Memory and time grow linearly with the attempt. `long` jobs get 4 times the time limit."""
    slurm, gpu = settings.slurm, gpu and settings.device != "cpu"
    minutes = slurm.minutes if long else -(-slurm.minutes // 4)
    chosen = {
        "slurm_account": slurm.account,
        "slurm_partition": slurm.gpu_partition if gpu else slurm.cpu_partition,
    }
    # On a cluster as text, or a group of jobs would ask for the sum. Snakemake knows its executor
    # only after it has read this file. Inside a cluster's job, a step gets the job's GPU unasked.
    one_gpu = lambda wildcards: 1 if workflow.local_exec else "1"
    return {
        **({"gpu": one_gpu} if gpu and IS_MAIN else {}),
        "mem_mb": lambda wildcards, attempt: attempt
        * (BASE_MB + job_of(rule, wildcards).memory_mb),
        "runtime": lambda wildcards, attempt: attempt * minutes,
        # Passed as functions, because Snakemake would evaluate a plain string as an expression.
        **{key: lambda wildcards, value=value: value for key, value in chosen.items() if value},
    }


def begun_first(rule):
    """Returns a priority function that continues stopped trainings before it starts others."""

    def priority(wildcards):
        begun = Path(job_of(rule, wildcards).log).with_suffix(UNFINISHED).exists()
        return SCORING_PRIORITY / 2 if begun else 0

    return priority


def seeds_together(rule, count):
    """Returns a group, in which up to `count` seeds of a run share one job of a cluster."""

    def group(wildcards):
        given = workflow.group_settings  # which Snakemake sets after it has read this file
        given.group_components = {rule: count, **given.group_components}
        workflow.parent_groupids[name := f"{rule}-{wildcards.run}"] = rule
        return name

    return group if count > 1 else None


def regex_of(names):
    return "|".join(sorted(set(names))) or "(?!)"


def any_name_but(regex):
    return f"(?!(?:{regex})/)[^/]+"


def planned_outputs_regex(rule, part):
    """Returns a regex of this rule's output folders or stems, to tell it from a similar rule."""
    jobs = (job for job in build.graph.jobs.values() if job.rule == rule)
    return regex_of(job.folder if part == "folder" else Path(job.output).stem for job in jobs)


def declared_outputs_regex(rule):
    """A pattern for the names of the tables or figures that this rule makes."""
    return regex_of(name for name, output in build.definitions.items() if output.rule == rule)


def training_logs(folder, curve="loss.csv"):
    """As logs, the curve and run.json can be targets, and Snakemake keeps them if a job fails."""
    return [f"{folder}/{name}" for name in ("train.log", curve, "run.json")]


def report_files(rule, stem="results/{output}"):
    """The files of a table or figure. Its main file and its PNG go into `snakemake --report`."""
    shown = [SUFFIXES[rule][0], *(s for s in SUFFIXES[rule] if s.endswith((".png", "welch.csv")))]
    category = lambda wildcards: os.path.dirname(stem.format(**wildcards))
    reported = {suffix: report(stem + suffix, category=category) for suffix in shown}
    return [reported.get(suffix, stem + suffix) for suffix in SUFFIXES[rule]]
