"""Shows what a frozen world model's codes hold, by training a decoder on them (Figure 5)."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_parts
from contrastlab.evaluation.encoding import SupportsPredict, encode_episodes, roll_out
from contrastlab.fast.decoder import Decoder
from contrastlab.fast.observations import DenseObservations
from contrastlab.interface.model_files import load_world_model
from contrastlab.jobs.specs import DecoderSpec
from contrastlab.networks.world_model import WorldModel
from contrastlab.storage.arrays import write_arrays
from contrastlab.storage.files import Format
from contrastlab.storage.weights import load_checked, load_weights, save_weights
from contrastlab.training.batches import EpochSampler, Index
from contrastlab.training.device import take
from contrastlab.training.loop import History, LossTerms, Stage, Staged, fit
from contrastlab.training.run_record import RunRecord
from contrastlab.training.state import Learner, adam

DECODER = Format("contrastlab.decoder", 1)
SHOWN_EPISODES = 3


class CodeDecoder(Staged):
    def __init__(
        self, spec: DecoderSpec, model: WorldModel, codes: Tensor, targets: DenseObservations
    ) -> None:
        super().__init__()
        self.decoder = Decoder(model.architecture, spec.arithmetic)
        self.spec, self.codes, self.targets = spec, codes, targets

    def loss(self, rows: Tensor) -> LossTerms:
        batch = Index.of_rows(rows, self.codes.shape[1] - 1)
        places = batch.episode * self.codes.shape[1] + batch.step
        code = take(self.codes.flatten(0, 1), places, self.codes.device)
        return {"reconstruction": self.decoder.loss(code, self.targets.pixels(batch))}

    def stages(self, rng: Generator) -> Iterator[Stage]:
        training, rows = self.spec.training, self.codes[:, 1:].shape[:2].numel()
        learner = Learner(self.decoder, adam(self.decoder, training.learning_rate))
        yield Stage(
            "reconstruction", [learner], self.loss, EpochSampler.shuffled(rows, training, rng)
        )


def fit_decoder(
    spec: DecoderSpec, model: WorldModel, episodes: Episodes, seed: int
) -> tuple[Decoder, dict[str, History]]:
    """Trains on the model's device, and leaves the model as it was."""
    codes = encode_episodes(model, episodes)
    targets = DenseObservations(episodes, codes.device)
    make = partial(CodeDecoder, spec, model, codes, targets)
    method, history = fit(make, seed, codes.device)
    return method.decoder, history


@torch.no_grad()
def decode_predictions(
    model: SupportsPredict, decoder: Decoder, episodes: Episodes
) -> dict[str, NDArray[Any]]:
    """Each episode's `true` frame after 10 steps, and the `decoded` prediction of it, as uint8."""
    steps = max(HORIZONS)
    actions = torch.from_numpy(episodes.observation_actions()[:, :steps])
    predicted = roll_out(model, encode_episodes(model, episodes)[:, 0], actions)[:, -1]
    pixels = (decoder.eval()(predicted).sigmoid() * 255).round().byte().cpu()
    newest = 0 if episodes.newest_first else -1
    return {
        "true": episodes.frames[episodes.observation_frames()[:, steps, newest]],
        "decoded": pixels.chunk(episodes.stack, dim=1)[newest].numpy(),
    }


def write_decoder(
    spec: DecoderSpec, model: Path, episodes: Path, seed: int, device: torch.device, out: Path
) -> None:
    """Job: trains a decoder, and writes it with its loss curve and run.json."""
    record = RunRecord(device)
    decoder, history = fit_decoder(
        spec, load_world_model(model).to(device), read_episodes(episodes), seed
    )
    record.write(out.parent, spec, history, seed=seed)
    save_weights(out, DECODER, decoder)


def write_decoded(
    model: Path, decoder: Path, episodes: Path, device: torch.device, out: Path
) -> None:
    """Job: decodes a model's 10-step predictions for the first test episodes."""
    trained = load_world_model(model).to(device)
    network = Decoder(trained.architecture)
    load_checked(network, load_weights(decoder, DECODER), f"{decoder} is not a decoder for {model}")
    shown = next(read_parts(episodes, SHOWN_EPISODES))
    write_arrays(out, decode_predictions(trained, network, shown))
