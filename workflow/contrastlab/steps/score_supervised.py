"""Rule score_supervised."""

from pathlib import Path

import torch

from contrastlab.data.reader import read_without_frames
from contrastlab.data.splits import read_splits
from contrastlab.infomax.classifier import probe_task
from contrastlab.infomax.scoring import score
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import read_arrays
from contrastlab.storage.scores import write_probe_scores


def main(predictions: list[Path], episodes: Path, splits: Path, out: Path) -> None:
    """Score the supervised baseline's predictions of each variable."""
    division = read_splits(splits)
    found = {name: labels for path in predictions for name, labels in read_arrays(path).items()}
    predicted = torch.stack([torch.from_numpy(found[one.name]) for one in division.variables], 1)
    task = probe_task(read_without_frames(episodes), division, division.variables)
    write_probe_scores(out, score(task, lambda rows: predicted[rows]))


if __name__ == "__main__":
    run(main)
