"""The plain paths, as the papers' code computes: float frames, the default layout, separate passes.

They use the same modules as the tuned paths, so that weights and gradients can be compared.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from contrastlab.config.bvsdim import Schedule
from contrastlab.cswm.loss import contrastive_terms
from contrastlab.data.episodes import Episodes
from contrastlab.infomax.classifier import Predictor, ProbeTask, classify, new_head
from contrastlab.infomax.loss import InfoMax
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.methods.infomax.encoder import FEATURES, Encoder
from contrastlab.settings.jobs import Contrast
from contrastlab.training.batches import Index


def default_layout(module: nn.Module) -> None:
    module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]


class PlainContrastive:
    def __init__(self, model: WorldModel, episodes: Episodes, contrast: Contrast) -> None:
        self.model, self.contrast = model, contrast
        self.frames = torch.from_numpy(episodes.frames) / 255
        self.frames_of = torch.from_numpy(episodes.observation_frames())
        self.actions = torch.from_numpy(episodes.observation_actions())

    def terms(self, batch: Index, sampled: Index) -> dict[str, Tensor]:
        code, following, negative = map(self._code, (batch, batch.following(), sampled))
        action = self.actions[batch.episode, batch.step].to(code.device)
        predicted = self.model.transition(code, action)
        margin, sigma = self.contrast.margin, self.contrast.sigma
        return contrastive_terms(code, predicted, following, negative, margin, sigma)

    def _code(self, index: Index) -> Tensor:
        pixels = self.frames[self.frames_of[index.episode, index.step]].flatten(1, 2)
        return self.model.code(self.model.extractor(pixels.to(next(self.model.parameters()))))


def infomax_terms(model: InfoMax, anchors: Tensor, views: Tensor) -> dict[str, Tensor]:
    """A view at a time and a position at a time. Every pass runs the whole encoder."""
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


def probes(
    task: ProbeTask,
    encoder: Encoder,
    frames: Tensor,
    schedule: Schedule,
    seed: int,
    device: torch.device,
) -> list[Predictor]:
    """A variable at a time, with every batch encoded again."""

    def logits(head: nn.Linear, rows: Tensor, _: Sequence[int]) -> Tensor:
        with torch.no_grad():
            features = _encode(encoder, frames[rows.cpu()].to(device))[1]
        scores: Tensor = head(features)
        return scores[:, None]

    predictors = []
    for number, variable in enumerate(task.variables):
        alone = ProbeTask([variable], task.labels[:, [number]], task.pools)
        head = new_head(variable, FEATURES, seed).to(device)
        predictors.append(classify(alone, [head], partial(logits, head), schedule, seed, device)[0])
    return predictors


def _encode(encoder: Encoder, frames: Tensor) -> tuple[Tensor, Tensor]:
    maps = encoder.lower(frames / 255)
    return maps, encoder.upper(maps)
