"""Rule pretrain."""

from pathlib import Path

import torch

from contrastlab.episodes.division import read_division
from contrastlab.episodes.store import read_episodes
from contrastlab.infomax.encoder import save_encoder
from contrastlab.infomax.pretraining import anchor_pool, pretrain
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import EncoderJob
from contrastlab.settings.sections import Device
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device
from contrastlab.training.record import Record, write_record


def main(
    job: EncoderJob,
    episodes: Path,
    splits: Path,
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Pretrain an encoder at one seed, into the folder `out`."""
    chosen = choose_device(device, threads)
    record = Record(chosen)
    log.info("training on %s, with %d thread(s)", chosen, threads)
    division, data = read_division(splits), read_episodes(episodes)
    training, validation = (
        anchor_pool(job.recipe, division.frames(data, split)) for split in ("train", "validation")
    )
    encoder, fit = pretrain(job, torch.from_numpy(data.frames), training, validation, seed, chosen)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed}
    write_record(out, facts | record.finish(), {"pretraining": fit})
    save_encoder(out / "encoder.pt", encoder)


if __name__ == "__main__":
    run(main)
