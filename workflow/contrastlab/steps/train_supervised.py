"""Rule train_supervised."""

from pathlib import Path

import torch

from contrastlab.config.sections import Device
from contrastlab.data.reader import read_episodes
from contrastlab.data.splits import read_splits
from contrastlab.infomax.classifier import probe_task
from contrastlab.infomax.supervised import supervise
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import SupervisedSpec
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import write_arrays
from contrastlab.storage.run_record import RunRecord, write_record
from contrastlab.training.device import choose_device


def main(
    job: SupervisedSpec,
    variable: str,
    episodes: Path,
    splits: Path,
    seed: int,
    device: Device,
    threads: int,
    out: Path,
) -> None:
    """Train an encoder on one variable's labels, into the folder `out`."""
    chosen, division = choose_device(device, threads), read_splits(splits)
    record = RunRecord(chosen)
    # Jobs are planned before the data can say which variables are probed.
    wanted = [one for one in division.variables if one.name == variable]
    predicted, stages = {}, {}
    if wanted:
        data = read_episodes(episodes)
        task, frames = probe_task(data, division, wanted), torch.from_numpy(data.frames)
        predict, stages["supervised"] = supervise(task, frames, job, seed, chosen)
        rows = torch.cat([task.pools[split].rows for split in ("validation", "test")])
        labels = torch.full([len(frames)], -1).index_put_((rows,), predict(rows)[:, 0])
        predicted[variable] = labels.numpy()
    else:
        log.info("%s varies too little to be probed", variable)
    facts = {"settings": job.model_dump(mode="json"), "variable": variable, "seed": seed}
    write_record(out, facts | record.finish(), stages)
    write_arrays(out / "predictions.npz", predicted)


if __name__ == "__main__":
    run(main)
