"""The plain paths, as the papers' code computes: float frames, the default layout, separate passes.

They use the same modules as the tuned paths, so that weights and gradients can be compared.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.data.episodes import Episodes
from contrastlab.evaluation.classifiers import Classifiers, Predictor, ProbeTask, new_head
from contrastlab.fast.observations import DenseObservations
from contrastlab.interface.transitions import Transitions
from contrastlab.methods.infomax import InfoMax
from contrastlab.networks.encoder import FEATURES, Encoder
from contrastlab.networks.world_model import WorldModel
from contrastlab.training.batches import Index
from contrastlab.training.device import CPU
from contrastlab.training.loop import fit


def default_layout(module: nn.Module) -> None:
    module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]


class FloatObservations(DenseObservations):
    """Holds every frame as floats on the CPU, and runs the whole encoder in each pass."""

    def __init__(self, episodes: Episodes) -> None:
        super().__init__(episodes, CPU)
        self._frames = self._frames / 255

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        batches = (
            self._frames[self._frames_of[episode, step]].flatten(1, 2) for episode, step in passes
        )
        return torch.cat(
            [model.code(model.extractor(b.to(next(model.parameters())))) for b in batches]
        )


class FloatTransitions(Transitions):
    def choose_path(self) -> None:
        self.observations = FloatObservations(self._episodes)


def infomax_terms(model: InfoMax, anchors: Tensor, views: Tensor) -> dict[str, Tensor]:
    """Computes the loss one view and one position at a time, as the original code does."""
    maps, features = _encode(model.encoder, anchors)
    targets = torch.arange(len(anchors), device=maps.device)
    losses: dict[str, list[Tensor]] = {}
    for view in views:
        keys, _ = _encode(model.encoder, view)
        for row in range(maps.shape[2]):
            for column in range(maps.shape[3]):
                queries = {"global_local": model.global_head(features)}
                if model.local_head:
                    queries["local_local"] = model.local_head(maps[:, :, row, column])
                for name, query in queries.items():
                    scores = query @ keys[:, :, row, column].T
                    losses.setdefault(name, []).append(cross_entropy(scores, targets))
    return {name: torch.stack(values).mean() for name, values in losses.items()}


class EncodingProbe(Classifiers):
    """The probe of one variable, which encodes every batch again."""

    def __init__(
        self,
        task: ProbeTask,
        encoder: Encoder,
        frames: Tensor,
        schedule: EarlyStoppingTraining,
        seed: int,
    ) -> None:
        super().__init__(task, [new_head(task.variables[0], FEATURES, seed)], schedule, seed)
        self.encoder, self.frames, self.device = encoder, frames, next(encoder.parameters()).device

    def logits(self, rows: Tensor, variables: Sequence[int]) -> Tensor:
        with torch.no_grad():
            _, features = _encode(self.encoder, self.frames[rows].to(self.device))
        logits: Tensor = self.networks[0](features)
        return logits[:, None]


def probes(
    task: ProbeTask,
    encoder: Encoder,
    frames: Tensor,
    schedule: EarlyStoppingTraining,
    seed: int,
    device: torch.device,
) -> list[Predictor]:
    """Trains one variable's probe at a time."""
    predictors: list[Predictor] = []
    for number, variable in enumerate(task.variables):
        alone = ProbeTask([variable], task.labels[:, [number]], task.pools)
        make = partial(EncodingProbe, alone, encoder, frames, schedule, seed)
        predictors.append(fit(make, seed, device)[0].predict)
    return predictors


def _encode(encoder: Encoder, frames: Tensor) -> tuple[Tensor, Tensor]:
    maps = encoder.lower(frames / 255)
    return maps, encoder.upper(maps)
