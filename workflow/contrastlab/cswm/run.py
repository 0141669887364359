"""One training from file to files: the model, its loss curve and its record."""

from collections.abc import Callable
from pathlib import Path

import torch

from contrastlab.cswm.model_file import save_model
from contrastlab.cswm.networks import WorldModel
from contrastlab.cswm.observations import resolve_compute
from contrastlab.episodes.episodes import Episodes
from contrastlab.episodes.store import read_episodes
from contrastlab.progress import log
from contrastlab.settings.jobs import RunJob
from contrastlab.training.loop import Fit
from contrastlab.training.record import Record, write_record

Trainer = Callable[[RunJob, Episodes, int, torch.device], tuple[WorldModel, dict[str, Fit]]]


def train_run(
    trainer: Trainer, job: RunJob, episodes: Path, seed: int, device: torch.device, folder: Path
) -> None:
    """Write model.pt, loss.csv and run.json in `folder`."""
    record = Record(device)
    compute = resolve_compute(job.training.compute, device, job.extractor)
    log.info("training on %s (%s), with %d thread(s)", device, compute, torch.get_num_threads())
    model, stages = trainer(job, read_episodes(episodes), seed, device)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed, "compute": compute}
    write_record(folder, facts | record.finish(), stages)
    save_model(folder / "model.pt", model)
