"""Rule decode."""

from pathlib import Path

from contrastlab.arrays import write_arrays
from contrastlab.cswm.decoder import Decoder
from contrastlab.cswm.decoding import DECODER, decode_predictions
from contrastlab.cswm.model_file import load_model
from contrastlab.episodes.store import read_parts
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device
from contrastlab.training.weights import fill, load_weights

EPISODES = 3


def main(model: Path, decoder: Path, episodes: Path, out: Path) -> None:
    """Decode a model's 10-step predictions for the first test episodes."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    network = Decoder(trained.architecture)
    fill(network, load_weights(decoder, DECODER), f"{decoder} is not a decoder for {model}")
    write_arrays(out, decode_predictions(trained, network, next(read_parts(episodes, EPISODES))))


if __name__ == "__main__":
    run(main)
