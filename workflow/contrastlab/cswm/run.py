"""One training from file to files: the model, its loss curve and its record."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.observations import Observations, prepare, trains_alike
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_parts, read_without_frames
from contrastlab.fast.patch_index import read_index
from contrastlab.methods.cswm.model_file import save_model
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.progress import log
from contrastlab.settings.jobs import WorldModelSpec
from contrastlab.storage.run_record import RunRecord, write_record
from contrastlab.training.device import can_use_fast_path
from contrastlab.training.loop import History

Trainer = Callable[
    [WorldModelSpec, Episodes, Observations, int, torch.device],
    tuple[WorldModel, dict[str, History]],
]


def load_training_data(
    job: WorldModelSpec, path: Path, patches: Sequence[Path], device: torch.device
) -> tuple[Episodes, Observations]:
    """`patches` holds the file of the episodes' index, if there is one."""
    index = read_index(*patches) if patches and can_use_fast_path(job.arithmetic, device) else None
    # With an index, only the autoencoder's targets need the frames.
    episodes = read_without_frames(path) if index and job.contrast else read_episodes(path)
    observations = prepare(episodes, job.arithmetic, device, job.extractor, index)
    if trains_alike(job, observations, next(read_parts(path, 2))):
        return episodes, observations
    episodes = read_episodes(path)
    return episodes, DenseObservations(episodes, device)


def train_run(
    trainer: Trainer,
    job: WorldModelSpec,
    path: Path,
    patches: Sequence[Path],
    seed: int,
    device: torch.device,
    folder: Path,
) -> None:
    """Write model.pt, loss.csv and run.json in `folder`."""
    record = RunRecord(device)
    episodes, observations = load_training_data(job, path, patches, device)
    compute = "dense" if isinstance(observations, DenseObservations) else "patches"
    log.info("training on %s (%s), with %d thread(s)", device, compute, torch.get_num_threads())
    model, stages = trainer(job, episodes, observations, seed, device)
    facts = {"settings": job.model_dump(mode="json"), "seed": seed, "compute": compute}
    write_record(folder, facts | record.finish(), stages)
    save_model(folder / "model.pt", model)
