"""Rule probe."""

from pathlib import Path

import torch

from contrastlab.episodes.division import read_division
from contrastlab.episodes.store import read_frames, read_outline
from contrastlab.infomax.classifier import task_of
from contrastlab.infomax.encoder import Encoder, load_encoder
from contrastlab.infomax.probe import probe
from contrastlab.infomax.scoring import majority, score
from contrastlab.probe_scores import write_probe_scores
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import ProbeJob
from contrastlab.settings.sections import Device
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device
from contrastlab.training.loop import seeded


def main(
    job: ProbeJob,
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
    division, outline = read_division(splits), read_outline(episodes)
    if not division.variables:
        log.info("the frames have no labels, so there is nothing to probe")
        write_probe_scores(out, [])
        return
    task = task_of(outline, division, division.variables)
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
