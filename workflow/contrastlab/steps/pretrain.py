"""Rule pretrain."""

from pathlib import Path

import torch

from contrastlab.config.sections import Device
from contrastlab.data.reader import read_episodes
from contrastlab.data.splits import read_splits
from contrastlab.infomax.pretraining import anchor_pool, pretrain
from contrastlab.methods.infomax.encoder import save_encoder
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import EncoderSpec
from contrastlab.steps.entry import run
from contrastlab.storage.run_record import RunRecord, write_record
from contrastlab.training.device import choose_device


def main(
    job: EncoderSpec,
    episodes: Path,
    splits: Path,
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Pretrain an encoder at one seed, into the folder `out`."""
    chosen = choose_device(device, threads)
    record = RunRecord(chosen)
    log.info("training on %s, with %d thread(s)", chosen, threads)
    division, data = read_splits(splits), read_episodes(episodes)
    training, validation = (
        anchor_pool(job.recipe, division.frames(data, split)) for split in ("train", "validation")
    )
    encoder, fit = pretrain(job, torch.from_numpy(data.frames), training, validation, seed, chosen)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed}
    write_record(out, facts | record.finish(), {"pretraining": fit})
    save_encoder(out / "encoder.pt", encoder)


if __name__ == "__main__":
    run(main)
