"""Rule score_supervised."""

from pathlib import Path

import torch

from contrastlab.arrays import read_arrays
from contrastlab.episodes.division import read_division
from contrastlab.episodes.store import read_outline
from contrastlab.infomax.classifier import task_of
from contrastlab.infomax.scoring import score
from contrastlab.probe_scores import write_probe_scores
from contrastlab.steps.entry import run


def main(predictions: list[Path], episodes: Path, splits: Path, out: Path) -> None:
    """Score the supervised baseline's predictions of each variable."""
    division = read_division(splits)
    found = {name: labels for path in predictions for name, labels in read_arrays(path).items()}
    predicted = torch.stack([torch.from_numpy(found[one.name]) for one in division.variables], 1)
    task = task_of(read_outline(episodes), division, division.variables)
    write_probe_scores(out, score(task, lambda rows: predicted[rows]))


if __name__ == "__main__":
    run(main)
