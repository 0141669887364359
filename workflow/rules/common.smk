# Loads and checks the settings, and expands them into the plan that the rules read.
# Every cluster job parses this again, so it must not import torch, pandas or the emulator.
import os
import sys
from pathlib import Path

ROOT = Path(workflow.basedir)
CONDA_ENV = str(ROOT / "envs/conda.yaml")
FORMS = (".csv", ".md", ".tex")  # of a table

# Use the package beside this Snakefile, and this Python, even in an environment not activated.
sys.path.insert(0, str(ROOT / "workflow"))
for variable, folder in [("PYTHONPATH", ROOT / "workflow"), ("PATH", Path(sys.executable).parent)]:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.getenv(variable)]))

from contrastlab.allocator import tune_allocator
from contrastlab.choice import read_choice
from contrastlab.errors import ContrastlabError
from contrastlab.settings.fingerprint import fingerprint
from contrastlab.settings.jobs import FullAtariJob, GridJob, ShortAtariJob
from contrastlab.settings.load import announcement, load_settings
from contrastlab.settings.negative_sampling import NegativeSampling
from contrastlab.settings.plan import Plan


def refuse(problem):
    print(f"contrastlab: bad settings: {problem}", file=sys.stderr)
    sys.exit(1)


try:
    loaded = load_settings(ROOT, config)
except ContrastlabError as error:
    refuse(error)
settings = loaded.settings
plan = Plan(settings)
paper = NegativeSampling(loaded, plan)
splits = plan.data.splits

tune_allocator()
os.environ["CONTRASTLAB_JOBS_PER_GPU"] = str(settings.jobs_per_gpu)

if workflow.is_main_process:
    print(announcement(loaded), file=sys.stderr)


def one_of(names):
    """A pattern for these names alone, so that no rule claims a folder outside the plan."""
    return "|".join(names) or "(?!)"


wildcard_constraints:
    agent=one_of(plan.data.agents),
    sharded=one_of(plan.data.named_jobs(FullAtariJob)),
    whole=one_of(plan.data.named_jobs(GridJob) + plan.data.named_jobs(ShortAtariJob)),
    run=one_of(plan.runs),
    scoring=one_of(plan.scorings),
    tuning=one_of(plan.tunings),
    decoder=one_of(plan.decoders),
    seed=r"0|[1-9]\d*",
    shard=r"\d+",


def episodes_of(data):
    return f"results/data/{data}/episodes.h5"


def patches_of(wildcards):
    """Also for a GPU, which has no use for it: other inputs would make Snakemake train again."""
    job = plan.runs[wildcards.run]
    if job.extractor == "large" or not job.arithmetic.shares:
        return []
    return expand(rules.index_patches.output, data=job.data, extractor=job.extractor)


def trained_agent_of(wildcards):
    job = splits[wildcards.sharded]
    return f"results/agents/{job.agent}/agent.pt" if job.policy == "a3c" else []


def checkpoint_of(wildcards):
    job = splits[wildcards.sharded]
    return str(plan.data.checkpoint(job.game).resolve()) if job.policy == "checkpoint" else ""


def scores_of(run, seeds, scoring):
    return [f"results/runs/{run}/seed{seed}/scores-{scoring}.csv" for seed in seeds]


def candidates_of(wildcards):
    job = plan.tunings[wildcards.tuning]
    return [path for c in job.candidates for path in scores_of(c.run, job.seeds, job.scoring)]


def planned(wildcards):
    """A table or figure, in which tuned rows have no run yet."""
    if wildcards.report not in paper.reports:
        refuse(f"{wildcards.report} has nothing to show with these games and slots")
    job = paper.reports[wildcards.report]
    try:
        for row in job.rows:
            plan.check_pools(row)
    except ContrastlabError as error:
        refuse(error)
    return job


def choice_of(row):
    return Path(f"results/tunings/{row.tuning}/choice.json")


def choices_of(wildcards):
    return [str(choice_of(row)) for row in planned(wildcards).rows if row.tuning]


def report_of(wildcards):
    """The same with the runs chosen so far. Snakemake asks again whenever a tuning ends.

    `checkpoints.tune.get` is not used: while it waits, Snakemake takes a stale table for current.
    """
    job, rows = planned(wildcards), []
    for row in job.rows:
        chosen = row.tuning and choice_of(row).exists()
        rows.append(plan.settled(row, read_choice(choice_of(row))) if chosen else row)
    return job.model_copy(update={"rows": tuple(rows)})


def report_scores(wildcards):
    rows = [row for row in report_of(wildcards).rows if row.run]
    return [path for row in rows for path in scores_of(row.run, row.seeds, row.scoring)]


def views_of(wildcards):
    rows = report_of(wildcards).rows
    view = paper.views[wildcards.report]
    return [f"results/runs/{row.run}/seed{row.seeds[0]}/{view}.npz" for row in rows]


def examples_of(wildcards):
    return [episodes_of(data.splits["test"]) for data in paper.examples]


def pictures_of(wildcards):
    """Sheets and curves. Not `ancient`: redrawing one would then hide that the table is stale."""
    rows = [row for row in report_of(wildcards).rows if row.run]
    data = {plan.runs[row.run].data for row in rows}
    data |= {plan.scorings[row.scoring].data for row in rows}
    full = [splits[name] for name in data if isinstance(splits[name], FullAtariJob)]
    stems = {f"runs/{row.run}/seed{seed}/loss" for row in rows for seed in row.seeds}
    stems |= {f"data/{name}/sheet" for name in data.union(*(job.earlier for job in full))}
    stems |= {f"agents/{job.agent}/curve" for job in full if job.policy == "a3c"}
    return [f"results/{stem}.png" for stem in sorted(stems)]
