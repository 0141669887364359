"""Rule embed."""

from pathlib import Path

from contrastlab.cswm.latents import latents
from contrastlab.data.reader import read_parts
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import write_arrays
from contrastlab.training.device import choose_device

EPISODES = 500  # of 10 steps, for the paper's 5,000 states


def main(model: Path, episodes: Path, out: Path) -> None:
    """Store a model's codes and maps for the first test episodes."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    write_arrays(out, latents(trained, next(read_parts(episodes, EPISODES))))


if __name__ == "__main__":
    run(main)
