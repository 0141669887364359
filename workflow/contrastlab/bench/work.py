"""What the benchmark times, on either side. The tuned side is the code that the workflow runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from torch import Generator, Tensor, nn

from contrastlab.bench import plain
from contrastlab.bench.data import dataset
from contrastlab.config.games import labelled_games
from contrastlab.config.methods import recipe
from contrastlab.config.schema import Settings
from contrastlab.config.sections import GRID_OBJECTS
from contrastlab.cswm.contrastive import first_objective
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.observations import prepare
from contrastlab.data.reader import read_episodes
from contrastlab.infomax.classifier import ProbeTask
from contrastlab.infomax.loss import InfoMax
from contrastlab.infomax.probe import probe
from contrastlab.methods.cswm import negatives
from contrastlab.methods.infomax.encoder import Encoder
from contrastlab.methods.infomax.views import build_views
from contrastlab.settings.plan import Plan
from contrastlab.training.batches import FramePool, Index, Shape
from contrastlab.training.device import CPU, place_data, to_device
from contrastlab.training.loop import seeded

ATARI_SLOTS = 3
PROBED_FRAMES = 200


@dataclass(frozen=True)
class Side:
    settings: Settings
    episodes: Path
    tuned: bool
    device: torch.device


class Work(Protocol):
    def run(self, seed: int) -> None:
        """Do it once. At seed 0, every side and device is given the same batch."""

    def results(self) -> dict[str, Tensor]:
        """Of the last run."""


class Steps:
    """Training steps. `terms` draws a batch of some size with a generator, and gives its loss."""

    def __init__(
        self,
        module: nn.Module,
        terms: Callable[[int, Generator], dict[str, Tensor]],
        batch_size: int,
        learning_rate: float,
        side: Side,
        data_device: torch.device,
    ) -> None:
        self.module, self.terms, self.batch_size, self.data_device = (
            module,
            terms,
            batch_size,
            data_device,
        )
        self.optimizer = torch.optim.Adam(
            module.parameters(), learning_rate, fused=side.tuned or None
        )

    def run(self, seed: int, batch_size: int | None = None) -> None:
        rng = Generator(self.data_device if seed else CPU).manual_seed(seed)
        self.loss = torch.stack(list(self.terms(batch_size or self.batch_size, rng).values())).sum()
        self.optimizer.zero_grad()
        self.loss.backward()
        self.optimizer.step()

    def results(self) -> dict[str, Tensor]:
        parts = [
            torch.zeros_like(p) if p.grad is None else p.grad for p in self.module.parameters()
        ]
        return {"loss": self.loss.detach(), "gradient": torch.cat([p.flatten() for p in parts])}


def cswm_steps(side: Side) -> Steps:
    """C-SWM-ER, whose negatives need a third pass."""
    data, _ = dataset(side.settings, side.episodes.stem)
    slots = ATARI_SLOTS if data.extractor == "medium" else GRID_OBJECTS
    job, episodes = Plan(side.settings).model(data, "cswm_er", slots), read_episodes(side.episodes)
    observations = (
        prepare(episodes, job.arithmetic, side.device, job.extractor)
        if side.tuned
        else DenseObservations(episodes, CPU)
    )
    objective, data_device = (
        first_objective(job, episodes, observations, 0, side.device),
        observations.data_device,
    )
    model, shape = objective.model, Shape(len(episodes), episodes.steps)
    loss = objective if side.tuned else plain.PlainContrastive(model, episodes, objective.contrast)

    def terms(size: int, rng: Generator) -> dict[str, Tensor]:
        rows = torch.randperm(shape.episodes * shape.steps, generator=rng, device=rng.device)
        batch = Index.of_rows(rows[:size], shape.steps)
        passes = batch, negatives.episodic(batch, shape, rng, side.settings.cswm.beta)
        return loss.terms(
            *(Index(p.episode.to(data_device), p.step.to(data_device)) for p in passes)
        )

    return Steps(
        model, terms, job.training.batch_size, job.training.learning_rate, side, data_device
    )


def infomax_steps(method: str, side: Side) -> Steps:
    settings, how = side.settings.bvsdim, recipe(method)
    frames = torch.from_numpy(read_episodes(side.episodes).frames)
    held = place_data(frames, side.device) if side.tuned else frames
    with seeded(0):
        encoder = Encoder(settings.network.channels, side.settings.arithmetic)
        model = InfoMax(encoder, how.local_local).to(side.device)
    if not side.tuned:
        plain.default_layout(model)

    def terms(size: int, rng: Generator) -> dict[str, Tensor]:
        rows = torch.randint(1, len(frames), (size,), generator=rng, device=rng.device)
        made = build_views(how, frames if rng.device == CPU else held, rows, rng)
        batch = (to_device(part, side.device) for part in made)
        return model.forward(*batch) if side.tuned else plain.infomax_terms(model, *batch)

    schedule = settings.training
    return Steps(model, terms, schedule.batch_size, schedule.learning_rate, side, held.device)


class Probing:
    """A game's every variable at the whole schedule, on few frames: both sides grow with those."""

    def __init__(self, side: Side) -> None:
        episodes, self.side = read_episodes(side.episodes), side
        assert episodes.states is not None
        wanted = slice(None, None, -(-len(episodes.frames) // PROBED_FRAMES))
        self.frames = torch.from_numpy(episodes.frames[wanted].copy())
        variables = labelled_games()[episodes.about["game"]]
        labels = torch.from_numpy(episodes.states[wanted][:, [v.address for v in variables]]).long()
        tenths = {"train": range(7), "validation": range(7, 8), "test": range(8, 10)}
        pools = {
            split: FramePool.uniform([row for row in range(len(labels)) if row % 10 in own])
            for split, own in tenths.items()
        }
        self.task = ProbeTask(variables, labels, pools)
        with seeded(0):
            self.encoder = Encoder(side.settings.bvsdim.network.channels).to(side.device)
        if not side.tuned:
            plain.default_layout(self.encoder)

    def run(self, seed: int) -> None:
        task, schedule, device = self.task, self.side.settings.bvsdim.probe, self.side.device
        if self.side.tuned:
            predictors = [probe(task, self.encoder.encode(self.frames), schedule, seed)[0]]
        else:
            predictors = plain.probes(task, self.encoder, self.frames, schedule, seed, device)
        self.predicted = torch.cat([predict(task.pools["test"].rows) for predict in predictors], 1)

    def results(self) -> dict[str, Tensor]:
        return {"predictions": self.predicted}
