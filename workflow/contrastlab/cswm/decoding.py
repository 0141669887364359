"""Shows what a frozen model's codes hold, by training a decoder on them (Figure 5)."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.sections import HORIZONS
from contrastlab.cswm.decoder import Decoder, reconstruction_loss
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.encoding import encode_episodes
from contrastlab.cswm.prediction import predict
from contrastlab.data.episodes import Episodes
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.settings.jobs import DecoderSpec
from contrastlab.storage.files import Format
from contrastlab.training.batches import Index
from contrastlab.training.device import to_device
from contrastlab.training.loop import History, fit, seeded

DECODER = Format("contrastlab.decoder", 1)


def train_decoder(
    model: WorldModel, episodes: Episodes, job: DecoderSpec, seed: int
) -> tuple[Decoder, History]:
    """Runs on the model's device, and leaves the model as it was."""
    codes = encode_episodes(model, episodes)
    device, targets = codes.device, DenseObservations(episodes, codes.device)
    with seeded(seed, targets.data_device) as rng:
        decoder = Decoder(model.architecture, job.arithmetic).to(device)
    codes, steps = codes.to(targets.data_device), episodes.steps

    def objective(rows: Tensor) -> dict[str, Tensor]:
        batch = Index.of_rows(rows, steps)
        logits = decoder(to_device(codes[batch.episode, batch.step], device))
        return {"reconstruction": reconstruction_loss(logits, targets.pixels(batch))}

    return decoder, fit(decoder, objective, len(episodes) * steps, job.training, rng)


@torch.no_grad()
def decode_predictions(
    model: WorldModel, decoder: Decoder, episodes: Episodes
) -> dict[str, NDArray[Any]]:
    """Each episode's `true` frame after 10 steps, and the `decoded` prediction of it, as uint8."""
    steps = max(HORIZONS)
    actions = torch.from_numpy(episodes.observation_actions()[:, :steps])
    predicted = predict(model, encode_episodes(model, episodes)[:, 0], actions)[:, -1]
    pixels = (decoder.eval()(predicted).sigmoid() * 255).round().byte()
    newest = 0 if episodes.newest_first else -1
    return {
        "true": episodes.frames[episodes.observation_frames()[:, steps, newest]],
        "decoded": pixels.chunk(episodes.stack, dim=1)[newest].numpy(),
    }
