"""Trains a C-SWM."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Tensor

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.loss import contrastive_terms
from contrastlab.cswm.observations import Observations
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.fast import mlp as shortcuts
from contrastlab.methods.cswm.negatives import Sampler
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.settings.jobs import Contrast, WorldModelSpec
from contrastlab.training.batches import Index, Shape
from contrastlab.training.device import to_device
from contrastlab.training.loop import History, fit, seeded
from contrastlab.training.plugins import load_function


@dataclass(frozen=True)
class ContrastiveObjective:
    model: WorldModel
    observations: Observations
    actions: Tensor
    """(episodes, steps), at the observations' home, as is `rng`."""
    contrast: Contrast
    rng: torch.Generator
    own: Sampler | None = None

    def __call__(self, rows: Tensor) -> dict[str, Tensor]:
        batch = Index.of_rows(rows, self.actions.shape[1])
        return self.terms(batch, self._sample(batch))

    def terms(self, batch: Index, sampled: Index | None) -> dict[str, Tensor]:
        """The loss against `sampled` negatives or, with none, against other rows of the batch."""
        if sampled is None:
            code, following = self._encode(batch, batch.following())
            negative = code.index_select(
                0, to_device(self._sampler(len(code), self.rng), code.device)
            )
        else:
            code, following, negative = self._encode(batch, batch.following(), sampled)
        if self.contrast.sampler == "many":
            negative = negative[:, None]
        action = to_device(self.actions[batch.episode, batch.step], code.device)
        if isinstance(self.observations, DenseObservations):
            predicted = self.model.transition(code, action)
        else:
            predicted = shortcuts.predict(self.model.transition, code, action)
        return contrastive_terms(
            code, predicted, following, negative, self.contrast.margin, self.contrast.sigma
        )

    def _encode(self, *passes: Index) -> tuple[Tensor, ...]:
        codes = self.observations.codes(self.model, passes)
        return torch.split(codes, [len(index.step) for index in passes])

    @property
    def _sampler(self) -> Any:
        """Looked up by name, so that editing one sampler renames only its own runs."""
        return resolve_name(f"contrastlab.methods.cswm.negatives:{self.contrast.sampler}")

    def _sample(self, batch: Index) -> Any:
        shape = Shape(*self.actions.shape)
        match self.contrast:
            case Contrast(sampler="baseline"):
                return None
            case Contrast(sampler="time_aligned"):
                return self._sampler(batch, shape, self.rng)
            case Contrast(sampler="episodic", beta=float(beta)):
                return self._sampler(batch, shape, self.rng, beta)
            case Contrast(sampler="many", negatives=int(count)):
                return self._sampler(count, shape, self.rng)
            case Contrast(sampler="own") if self.own:
                return self._sampler(self.own, batch, shape, self.rng)
        raise ContrastlabError(f"the {self.contrast.sampler} sampler lacks its setting")


def first_objective(
    job: WorldModelSpec,
    episodes: Episodes,
    observations: Observations,
    seed: int,
    device: torch.device,
) -> ContrastiveObjective:
    """With a model that has not been trained."""
    if job.contrast is None:
        raise ContrastlabError(f"{job.method} is not a contrastive method")
    with seeded(seed, observations.data_device) as rng:
        model = WorldModel(Architecture.of(job, episodes)).to(device)
    actions = torch.from_numpy(episodes.observation_actions()).to(observations.data_device)
    own = load_function(job.contrast.own) if job.contrast.own else None
    return ContrastiveObjective(model, observations, actions, job.contrast, rng, own)


def train_cswm(
    job: WorldModelSpec,
    episodes: Episodes,
    observations: Observations,
    seed: int,
    device: torch.device,
    sampler: Sampler | None = None,
) -> tuple[WorldModel, dict[str, History]]:
    """`sampler` is for a job whose own sampler is in no file."""
    loss = first_objective(job, episodes, observations, seed, device)
    loss = replace(loss, own=sampler or loss.own)
    stage = fit(loss.model, loss, loss.actions.numel(), job.training, loss.rng)
    return loss.model, {"contrastive": stage}
