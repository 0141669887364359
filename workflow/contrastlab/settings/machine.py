"""What the workflow knows of GPUs, without importing PyTorch."""

import subprocess
import sys

from contrastlab.errors import ContrastlabError

JOBS_PER_GPU = "CONTRASTLAB_JOBS_PER_GPU"
"""The variable through which the workflow passes that setting. Without it, no job waits."""

NO_GPU = "device is cuda, but PyTorch finds no GPU: use device=auto"


def require_gpu() -> None:
    """Asks another process, as Snakemake would hold on to PyTorch's memory."""
    question = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if subprocess.run([sys.executable, "-c", question], capture_output=True).returncode:
        raise ContrastlabError(NO_GPU)
