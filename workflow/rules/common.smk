# Loads and checks the settings, and expands them into the plan that the rules read.
# Every cluster job parses this again, so it must not import torch, pandas or the emulator.
import os
import sys
from pathlib import Path

ROOT = Path(workflow.basedir)
CONDA_ENV = str(ROOT / "envs/conda.yaml")

# Use the package beside this Snakefile, and this Python, even in an environment not activated.
sys.path.insert(0, str(ROOT / "workflow"))
for variable, folder in [("PYTHONPATH", ROOT / "workflow"), ("PATH", Path(sys.executable).parent)]:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.getenv(variable)]))

# glibc hands large tensors back to the system at every step, and then faults them in again.
os.environ.setdefault("MALLOC_MMAP_MAX_", "0")
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(4 * 2**30))
# Its cache of small blocks would then split the freed tensors up, and memory would keep growing.
os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")

from contrastlab.errors import ContrastlabError
from contrastlab.settings.fingerprint import fingerprint
from contrastlab.settings.load import announcement, load_settings
from contrastlab.settings.plan import Plan

try:
    loaded = load_settings(ROOT, config)
except ContrastlabError as error:
    print(f"contrastlab: bad settings: {error}", file=sys.stderr)
    sys.exit(1)
settings = loaded.settings
plan = Plan(loaded)

if workflow.is_main_process:
    print(announcement(loaded), file=sys.stderr)


def one_of(names):
    """A pattern for these names alone, so that no rule claims a folder outside the plan."""
    return "|".join(names) or "(?!)"


wildcard_constraints:
    agent=one_of(plan.agents),
    data=one_of(plan.data),
    run=one_of(plan.runs),
    scoring=one_of(plan.scorings),
    seed=r"0|[1-9]\d*",
    shard=r"\d+",


def episodes_of(data):
    return f"results/data/{data}/episodes.h5"


def trained_agent_of(wildcards):
    job = plan.data[wildcards.data]
    return f"results/agents/{job.agent}/agent.pt" if job.policy == "a3c" else []


def checkpoint_of(wildcards):
    job = plan.data[wildcards.data]
    return str(plan.checkpoint(job.game).resolve()) if job.policy == "checkpoint" else ""


def scores_of(table):
    return [
        f"results/runs/{row.run}/seed{seed}/scores-{plan.scoring_of[row.run]}.csv"
        for row in table.rows
        for seed in table.seeds
    ]


def pictures_of(table):
    """Sheets and curves. Not `ancient`: redrawing one would then hide that the table is stale."""
    runs = [f"runs/{row.run}/seed{seed}/loss" for row in table.rows for seed in table.seeds]
    data = [f"data/{name}/sheet" for name in plan.data]
    agents = [f"agents/{name}/curve" for name in plan.agents]
    return [f"results/{stem}.png" for stem in runs + data + agents]
