"""Shows what a frozen model's codes hold, by training a decoder on them (Figure 5)."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.cswm.decoder import Decoder, reconstruction_loss
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.encoding import encode_episodes
from contrastlab.cswm.index import Index
from contrastlab.cswm.networks import WorldModel
from contrastlab.cswm.prediction import predict
from contrastlab.episodes.episodes import Episodes
from contrastlab.files import Format
from contrastlab.settings.jobs import DecoderJob
from contrastlab.settings.sections import HORIZONS
from contrastlab.training.loop import Fit, fit, seeded
from contrastlab.training.placement import sent

DECODER = Format("contrastlab.decoder", 1)


def train_decoder(
    model: WorldModel, episodes: Episodes, job: DecoderJob, seed: int
) -> tuple[Decoder, Fit]:
    """Runs on the model's device, and leaves the model as it was."""
    codes = encode_episodes(model, episodes)
    device, targets = codes.device, DenseObservations(episodes, codes.device)
    with seeded(seed, targets.home) as rng:
        decoder = Decoder(model.architecture, job.arithmetic).to(device)
    codes, steps = codes.to(targets.home), episodes.steps

    def objective(rows: Tensor) -> dict[str, Tensor]:
        batch = Index.of_rows(rows, steps)
        logits = decoder(sent(codes[batch.episode, batch.step], device))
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
