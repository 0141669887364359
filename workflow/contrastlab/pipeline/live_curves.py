"""Writes a training job's curves while it runs: as CSV files and, if asked, for TensorBoard."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from contrastlab.data.reader import read_parts
from contrastlab.evaluation.ranking import validation_scores
from contrastlab.jobs.specs import WatchSpec
from contrastlab.training.run_record import write_curves
from contrastlab.training.state import TrainState
from contrastlab.training.watching import Watcher, watched_by

SECONDS_BETWEEN_WRITES = 5


@contextmanager
def writing_curves(spec: WatchSpec, validation: str | None, folder: Path) -> Iterator[None]:
    """Watches the trainings inside the block. `validation` is a file of episodes to rank."""
    board, due = _TensorBoard(folder / "tensorboard") if spec.tensorboard else None, 0.0

    def write_if_due(stages: Mapping[str, TrainState]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            write_curves(folder, stages.values())
            if board:
                board.add(stages)
            due = time.monotonic() + SECONDS_BETWEEN_WRITES

    watcher = Watcher(checks=spec.checks, show=write_if_due)
    if validation:
        episodes, forgive = (
            next(read_parts(Path(validation), spec.episodes)),
            spec.forgive_duplicates,
        )
        watcher.score = lambda model: validation_scores(model.cpu(), episodes, forgive)
    try:
        with watched_by(watcher):
            yield
    finally:
        if board:
            board.add(watcher.stages)
            board.writer.close()


class _TensorBoard:
    def __init__(self, folder: Path) -> None:
        # A resumed training writes its whole curve again, which hides the earlier events.
        self.writer = import_module("torch.utils.tensorboard").SummaryWriter(folder, purge_step=0)
        self._written = set[tuple[str, int]]()

    def add(self, stages: Mapping[str, TrainState]) -> None:
        for stage in stages.values():
            for group, points in [("loss", stage.curve), ("validation", stage.validation)]:
                for step, term, value in points:
                    if (key := (f"{group}/{term}", step)) not in self._written:
                        self._written.add(key)
                        self.writer.add_scalar(key[0], value, step)
        self.writer.flush()
