"""Rule probe."""

from pathlib import Path

import torch

from contrastlab.config.sections import Device
from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.data.splits import read_splits
from contrastlab.infomax.classifier import probe_task
from contrastlab.infomax.probe import probe
from contrastlab.infomax.scoring import majority, score
from contrastlab.methods.infomax.encoder import Encoder, load_encoder
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import ProbeSpec
from contrastlab.steps.entry import run
from contrastlab.storage.scores import write_probe_scores
from contrastlab.training.device import choose_device
from contrastlab.training.loop import seeded


def main(
    job: ProbeSpec,
    encoder: list[Path],
    episodes: Path,
    splits: Path,
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Probe an encoder at one seed. The random CNN and the majority class have no `encoder`."""
    chosen = choose_device(device, threads)
    division, outline = read_splits(splits), read_without_frames(episodes)
    if not division.variables:
        log.info("the frames have no labels, so there is nothing to probe")
        write_probe_scores(out, [])
        return
    task = probe_task(outline, division, division.variables)
    if job.training is None:
        write_probe_scores(out, score(task, majority(task)))
        return

    with seeded(seed):  # the random CNN is what the encoders of this seed start from
        frozen = (Encoder(job.channels) if job.channels else load_encoder(*encoder)).to(chosen)
    parts = read_frames(episodes, outline.spans())
    features = torch.cat([frozen.encode(torch.from_numpy(frames)) for frames in parts])
    predict, fit = probe(task, features, job.training, seed)
    kept = zip(task.variables, fit.kept_epochs, strict=True)
    log.info("epochs kept: %s", ", ".join(f"{variable.name} {epoch}" for variable, epoch in kept))
    write_probe_scores(out, score(task, predict, features))


if __name__ == "__main__":
    run(main)
