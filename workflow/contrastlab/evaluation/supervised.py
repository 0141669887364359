"""The supervised baseline: a whole encoder for each variable, trained as the probes are."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from contrastlab.data.reader import read_episodes, read_without_frames
from contrastlab.data.splits import read_splits
from contrastlab.evaluation.classifiers import Classifiers, ProbeTask, new_head, probe_task
from contrastlab.evaluation.probes import score_predictions
from contrastlab.fast.encoder import FastEncoder
from contrastlab.jobs.specs import SupervisedSpec
from contrastlab.networks.encoder import FEATURES, for_grey_screens
from contrastlab.progress import log
from contrastlab.storage.arrays import read_arrays, write_arrays
from contrastlab.storage.scores import write_probe_scores
from contrastlab.training.device import place_data, take
from contrastlab.training.loop import History, fit
from contrastlab.training.run_record import RunRecord


class Supervised(Classifiers):
    stage_name = "supervised"

    def __init__(self, spec: SupervisedSpec, task: ProbeTask, frames: Tensor, seed: int) -> None:
        [variable] = task.variables
        encoder = FastEncoder(for_grey_screens(spec.channels), spec.arithmetic)
        network = nn.Sequential(encoder, new_head(variable, FEATURES, seed))
        super().__init__(task, [network], spec.training, seed)
        self.frames = frames

    def logits(self, rows: Tensor, variables: Sequence[int]) -> Tensor:
        frames = take(self.frames, rows, next(self.parameters()).device)
        logits: Tensor = self.networks[0](frames)
        return logits[:, None]


def fit_supervised(
    spec: SupervisedSpec, task: ProbeTask, frames: Tensor, seed: int, device: torch.device
) -> tuple[Supervised, dict[str, History]]:
    """Trains on the task's one variable."""
    frames = place_data(frames, device)
    return fit(partial(Supervised, spec, task, frames, seed), seed, device)


def write_predictions(
    spec: SupervisedSpec,
    variable: str,
    episodes: Path,
    splits: Path,
    seed: int,
    device: torch.device,
    out: Path,
) -> None:
    """Job: trains on one variable, and writes its predicted labels for validation and test."""
    record, chosen = RunRecord(device), read_splits(splits)
    predictions, history = {}, dict[str, History]()
    # Every variable gets a job, since low-entropy ones are only known after collection.
    if wanted := [one for one in chosen.variables if one.name == variable]:
        data = read_episodes(episodes)
        task, frames = probe_task(data, chosen, wanted), torch.from_numpy(data.frames)
        method, history = fit_supervised(spec, task, frames, seed, device)
        rows = torch.cat([task.pools[split].rows for split in ("validation", "test")])
        labels = torch.full([len(frames)], -1).index_put_((rows,), method.predict(rows)[:, 0])
        predictions[variable] = labels.numpy()
    else:
        log.info("%s varies too little to be probed", variable)
    record.write(out.parent, spec, history, variable=variable, seed=seed)
    write_arrays(out, predictions)


def write_supervised_scores(
    predictions: list[Path], episodes: Path, splits: Path, out: Path
) -> None:
    """Job: scores the predictions of all variables."""
    chosen = read_splits(splits)
    found = {name: labels for path in predictions for name, labels in read_arrays(path).items()}
    predicted = torch.stack([torch.from_numpy(found[one.name]) for one in chosen.variables], 1)
    task = probe_task(read_without_frames(episodes), chosen, chosen.variables)
    write_probe_scores(out, score_predictions(task, lambda rows: predicted[rows]))
