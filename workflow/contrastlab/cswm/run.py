"""One training from file to files: the model, its loss curve and its record."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.model_file import save_model
from contrastlab.cswm.networks import WorldModel
from contrastlab.cswm.observations import Observations, prepare, trains_alike
from contrastlab.cswm.patch_index import read_index
from contrastlab.episodes.episodes import Episodes
from contrastlab.episodes.store import read_episodes, read_outline, read_parts
from contrastlab.progress import log
from contrastlab.settings.jobs import RunJob
from contrastlab.training.loop import Fit
from contrastlab.training.placement import may_share
from contrastlab.training.record import Record, write_record

Trainer = Callable[
    [RunJob, Episodes, Observations, int, torch.device], tuple[WorldModel, dict[str, Fit]]
]


def load_training_data(
    job: RunJob, path: Path, patches: Sequence[Path], device: torch.device
) -> tuple[Episodes, Observations]:
    """`patches` holds the file of the episodes' index, if there is one."""
    index = read_index(*patches) if patches and may_share(job.arithmetic, device) else None
    # With an index, only the autoencoder's targets need the frames.
    episodes = read_outline(path) if index and job.contrast else read_episodes(path)
    observations = prepare(episodes, job.arithmetic, device, job.extractor, index)
    if trains_alike(job, observations, next(read_parts(path, 2))):
        return episodes, observations
    episodes = read_episodes(path)
    return episodes, DenseObservations(episodes, device)


def train_run(
    trainer: Trainer,
    job: RunJob,
    path: Path,
    patches: Sequence[Path],
    seed: int,
    device: torch.device,
    folder: Path,
) -> None:
    """Write model.pt, loss.csv and run.json in `folder`."""
    record = Record(device)
    episodes, observations = load_training_data(job, path, patches, device)
    compute = "dense" if isinstance(observations, DenseObservations) else "patches"
    log.info("training on %s (%s), with %d thread(s)", device, compute, torch.get_num_threads())
    model, stages = trainer(job, episodes, observations, seed, device)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed, "compute": compute}
    write_record(folder, facts | record.finish(), stages)
    save_model(folder / "model.pt", model)
