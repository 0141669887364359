"""The World Model (AE) baseline: learn to reconstruct, then learn a transition on frozen codes."""

import torch
from torch import Tensor, nn

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.encoding import encode
from contrastlab.cswm.index import Index
from contrastlab.cswm.networks import CELL, KERNEL, MAP_SIZE, Architecture, WorldModel, mlp
from contrastlab.cswm.observations import Observations, prepare
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.jobs import RunJob
from contrastlab.settings.schema import Training
from contrastlab.training.loop import Fit, fit, seeded

DECODER_WIDTH = 32


class Decoder(nn.Module):
    """Mirrors the encoder: codes (batch, slots, size) to logits (batch, channels, 50, 50)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        a = architecture
        self.maps = mlp(a.slot_size, DECODER_WIDTH, MAP_SIZE**2)
        self.pixels = nn.Sequential(
            nn.ConvTranspose2d(a.slots, a.channels, CELL, stride=CELL),
            nn.BatchNorm2d(a.channels),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(a.channels, a.input_channels, KERNEL, padding=KERNEL // 2),
        )
        # The last convolution is most of a step, and is much faster with channels last.
        self.pixels.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, code: Tensor) -> Tensor:
        logits: Tensor = self.pixels(self.maps(code).unflatten(2, (MAP_SIZE, MAP_SIZE)))
        return logits


def train_autoencoder(
    job: RunJob, episodes: Episodes, seed: int, device: torch.device
) -> tuple[WorldModel, dict[str, Fit]]:
    architecture = Architecture.of(job, episodes)
    with seeded(seed) as rng:
        model, decoder = WorldModel(architecture).to(device), Decoder(architecture).to(device)
    observations = prepare(episodes, job.training.compute, device)
    first = _learn_to_reconstruct(model, decoder, observations, episodes, job.training, rng)
    second = _learn_transition(model, observations, episodes, job.training, rng)
    return model, {"reconstruction": first, "transition": second}


def _learn_to_reconstruct(
    model: WorldModel,
    decoder: Decoder,
    observations: Observations,
    episodes: Episodes,
    training: Training,
    rng: torch.Generator,
) -> Fit:
    targets = observations
    if not isinstance(targets, DenseObservations):
        targets = DenseObservations(episodes, next(model.parameters()).device)
    steps = episodes.steps

    def objective(rows: Tensor) -> dict[str, Tensor]:
        batch = Index.of_rows(rows, steps)
        logits = decoder(model.code(observations.maps(model.extractor, [batch])))
        cross_entropy = nn.functional.binary_cross_entropy_with_logits(
            logits, targets.pixels(batch), reduction="sum"
        )
        return {"reconstruction": cross_entropy / len(rows)}

    trained = nn.ModuleList([model.extractor, model.objects, decoder])
    return fit(trained, objective, len(episodes) * steps, training, rng)


def _learn_transition(
    model: WorldModel,
    observations: Observations,
    episodes: Episodes,
    training: Training,
    rng: torch.Generator,
) -> Fit:
    codes = encode(model, observations, episodes)
    current, following = codes[:, :-1].flatten(0, 1), codes[:, 1:].flatten(0, 1)
    actions = torch.from_numpy(episodes.observation_actions()).flatten().to(codes.device)

    def objective(rows: Tensor) -> dict[str, Tensor]:
        rows = rows.to(codes.device)
        error = model.transition(current[rows], actions[rows]) - following[rows]
        return {"transition": error.square().sum((1, 2)).mean()}

    return fit(model.transition, objective, len(actions), training, rng)
