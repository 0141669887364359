"""The World Model (AE) baseline: learn to reconstruct, then learn a transition on frozen codes."""

import torch
from torch import Tensor, nn

from contrastlab.config.sections import Training
from contrastlab.cswm.decoder import Decoder, reconstruction_loss
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.encoding import encode
from contrastlab.cswm.observations import Observations
from contrastlab.data.episodes import Episodes
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.settings.jobs import WorldModelSpec
from contrastlab.training.batches import Index
from contrastlab.training.device import to_device
from contrastlab.training.loop import History, fit, seeded


def train_autoencoder(
    job: WorldModelSpec,
    episodes: Episodes,
    observations: Observations,
    seed: int,
    device: torch.device,
) -> tuple[WorldModel, dict[str, History]]:
    architecture = Architecture.of(job, episodes)
    with seeded(seed, observations.data_device) as rng:
        model = WorldModel(architecture).to(device)
        decoder = Decoder(architecture, job.arithmetic).to(device)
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
) -> History:
    targets = observations
    if not isinstance(targets, DenseObservations):
        targets = DenseObservations(episodes, next(model.parameters()).device)
    steps = episodes.steps

    def objective(rows: Tensor) -> dict[str, Tensor]:
        batch = Index.of_rows(rows, steps)
        logits = decoder(observations.codes(model, [batch]))
        return {"reconstruction": reconstruction_loss(logits, targets.pixels(batch))}

    trained = nn.ModuleList([model.extractor, model.objects, decoder])
    return fit(trained, objective, len(episodes) * steps, training, rng)


def _learn_transition(
    model: WorldModel,
    observations: Observations,
    episodes: Episodes,
    training: Training,
    rng: torch.Generator,
) -> History:
    codes = encode(model, observations, episodes)
    current, following = codes[:, :-1].flatten(0, 1), codes[:, 1:].flatten(0, 1)
    actions = torch.from_numpy(episodes.observation_actions()).flatten().to(codes.device)

    def objective(rows: Tensor) -> dict[str, Tensor]:
        rows = to_device(rows, codes.device)
        error = model.transition(current[rows], actions[rows]) - following[rows]
        return {"transition": error.square().sum((1, 2)).mean()}

    return fit(model.transition, objective, len(actions), training, rng)
