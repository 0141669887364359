"""Rule train, for a C-SWM."""

from pathlib import Path

from contrastlab.config.sections import Device
from contrastlab.cswm.contrastive import train_cswm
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
    """Train a C-SWM at one seed, into the folder `out`."""
    train_run(train_cswm, job, episodes, patches, seed, choose_device(device, threads), out)


if __name__ == "__main__":
    run(main)
