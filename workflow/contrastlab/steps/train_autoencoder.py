"""Rule train, for the World Model (AE)."""

from pathlib import Path

from contrastlab.config.sections import Device
from contrastlab.cswm.autoencoder import train_autoencoder
from contrastlab.cswm.run import train_run
from contrastlab.settings.jobs import WorldModelSpec
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device


def main(
    job: WorldModelSpec,
    episodes: Path,
    patches: list[Path],
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Train the World Model (AE) at one seed, into the folder `out`."""
    train_run(train_autoencoder, job, episodes, patches, seed, choose_device(device, threads), out)


if __name__ == "__main__":
    run(main)
