# Loads and checks the settings, and expands them into the plan that the rules read.
# Every cluster job parses this again, so it must not import torch, pandas or the emulator.
import os
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(workflow.basedir)
CONDA_ENV = str(ROOT / "envs/conda.yaml")
# Scores and their episodes go before further trainings, so an unfinished build has some to report.
SCORES_FIRST = 1

# Use the package that this Snakefile came with, and this Python, even if it is not activated.
HOME = ROOT / "workflow"
if not (HOME / "contrastlab").exists():
    # Installed. A link to the package alone, or its neighbours would hide those of --sdm conda.
    HOME = Path(".snakemake/contrastlab/path").resolve()
    if (HOME / "contrastlab").resolve() != ROOT.parent.resolve():
        HOME.mkdir(parents=True, exist_ok=True)
        (HOME / "contrastlab").unlink(missing_ok=True)
        (HOME / "contrastlab").symlink_to(ROOT.parent.resolve())
sys.path.insert(0, str(HOME))
for variable, folder in [("PYTHONPATH", HOME), ("PATH", Path(sys.executable).parent)]:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.getenv(variable)]))
# With --sdm conda, Snakemake takes PYTHONPATH away from jobs.
os.environ.update(CONTRASTLAB_HOME=str(HOME))
shell.prefix('set -euo pipefail; export PYTHONPATH="${{PYTHONPATH:-$CONTRASTLAB_HOME}}"; ')

from contrastlab.config.machine import tune_allocator
from contrastlab.errors import USER_ERRORS
from contrastlab.errors import error_message
from contrastlab.storage.checkpoints import SECONDS_BETWEEN
from contrastlab.settings.fingerprint import freeze_code
from contrastlab.settings.fingerprint import named
from contrastlab.config.load import banner
from contrastlab.config.machine import JOBS_PER_GPU
from contrastlab.config.machine import require_gpu
from contrastlab.config.sources import user_settings
from contrastlab.workspace.build import Build
from contrastlab.workspace.corrections import correction_notices
from contrastlab.workspace.failures import causes
from contrastlab.workspace.folder import claim
from contrastlab.workspace.folder import link_scratch
from contrastlab.workspace.folder import sweep_checkpoints
from contrastlab.workspace.history import note_build
from contrastlab.workspace.signals import handle_sigterm_in_a_thread


@contextmanager
def or_refuse():
    """Ends the build with one line, where Snakemake would print a traceback."""
    try:
        yield
    except USER_ERRORS as error:
        print(f"contrastlab: {error_message(error)}", file=sys.stderr)
        sys.exit(1)


with or_refuse():
    freeze_code()
    build = Build(user_settings(config))
    if workflow.is_main_process:
        link_scratch(build.settings.scratch)
        print(banner(build.loaded), file=sys.stderr)
        for line in correction_notices(build.names()):
            print(line, file=sys.stderr)

settings, plan, paper, bvsdim_paper = build.settings, build.plan, build.first, build.second
splits, infomax = plan.data.splits, bvsdim_paper.plan
locks, wanted = [], set()

tune_allocator()
os.environ[JOBS_PER_GPU] = str(settings.jobs_per_gpu)
os.environ[SECONDS_BETWEEN] = str(60 * settings.checkpoint_minutes)


onstart:
    handle_sigterm_in_a_thread()
    with or_refuse():
        if settings.device == "cuda" and workflow.local_exec:  # a login node needs no GPU
            require_gpu()
        locks.append(claim())
        note_build("started", settings.preset, wanted, build.overrides)


onsuccess:
    if locks:
        note_build("ended", settings.preset, wanted, build.overrides)
        sweep_checkpoints()


onerror:
    for line in causes(log):
        print(line, file=sys.stderr)
