"""Rule decode."""

from pathlib import Path

from contrastlab.cswm.decoder import Decoder
from contrastlab.cswm.decoding import DECODER, decode_predictions
from contrastlab.data.reader import read_parts
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import write_arrays
from contrastlab.storage.weights import load_checked, load_weights
from contrastlab.training.device import choose_device

EPISODES = 3


def main(model: Path, decoder: Path, episodes: Path, out: Path) -> None:
    """Decode a model's 10-step predictions for the first test episodes."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    network = Decoder(trained.architecture)
    load_checked(network, load_weights(decoder, DECODER), f"{decoder} is not a decoder for {model}")
    write_arrays(out, decode_predictions(trained, network, next(read_parts(episodes, EPISODES))))


if __name__ == "__main__":
    run(main)
