"""Tries a user's methods for a few steps when a build starts, so that a mistake shows at once.

Otherwise it would show only after the data was collected, which can take hours.
"""

import json
import sys
import tempfile
from pathlib import Path

from contrastlab.pipeline.build import Build
from contrastlab.pipeline.estimate import trial_of
from contrastlab.pipeline.samples import take_sample, with_true_size
from contrastlab.pipeline.snakemake_hooks import exit_on_user_error


def try_jobs(build: Build, outputs: list[str]) -> None:
    """Runs the start of each job, on a sample of its data that fills one batch."""
    with tempfile.TemporaryDirectory() as folder:
        for output in outputs:
            trial = trial_of(build.graph[output], build)
            assert trial is not None
            assert trial.source is not None
            sample = take_sample(trial.source, trial.batch_size // 4, Path(folder))
            trial.work(with_true_size(trial.source, sample), sample)


if __name__ == "__main__":
    overrides, outputs = json.load(sys.stdin)
    with exit_on_user_error():  # on the CPU, as a cluster's login node has no GPU
        try_jobs(Build(overrides | {"device": "cpu"}), outputs)
