"""What an estimate counts and how it scales. Its accuracy is a measurement: docs/performance.md."""

import json
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from contrastlab.errors import ContrastlabError
from contrastlab.pipeline import timing
from contrastlab.pipeline.estimate import peak_memory_gb, trial_of, wall_hours
from contrastlab.pipeline.samples import sample_name, take_sample
from contrastlab.pipeline.timing import Cost, training_cost
from tests.builds import contrastlab
from tests.samples import build_of


@pytest.mark.slow
def test_command_counts_the_jobs_and_builds_nothing(tmp_path):
    config = ["preset=smoke", "games=pong", "slots=1", "seeds=3", "table3={methods: cswm}"]
    config += ["full_atari={policy: random}"]
    report = json.loads(contrastlab(tmp_path, "estimate", "--json", "--config", *config))
    counts = {step: total["jobs"] for step, total in report["steps"].items()}
    assert (counts["train_cswm"], counts["score"], counts["collect"]) == (3, 3, 2 + 1 + 1)
    assert report["jobs"] == sum(counts.values())
    assert min(report[key] for key in ("hours", "memory_gb", "disk_gb")) > 0
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_every_costly_step_has_a_trial_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing, "MIN_SECONDS", 0)
    planned = build_of(games=["shapes", "pong"], slots=3, seeds=2)
    planned.assume_tuning_choices = True
    jobs = planned.pending([*planned.files_of("negative_sampling"), "results/bvsdim/table2.csv"])

    # Table 2 has three methods, of which SRN has one seed, and Figure 6 two counts of negatives.
    tuned = [row for name in ("table2", "figure6") for row in planned.output(name).rows]
    later = {f"results/{row.path(seed)}" for row in tuned for seed in row.seeds}
    assert len(later & {job.output for job in jobs}) == (2 + 2 + 1) + 2 * 2

    samples, tried = {}, {}
    for job in jobs:
        if (step := job.step.partition("/")[0]) not in tried and (trial := trial_of(job, planned)):
            work, source, batch_size = trial
            if source and sample_name(source) not in samples:
                samples[sample_name(source)] = take_sample(source, batch_size, tmp_path)
            tried[step] = work(source, samples[sample_name(source)]) if source else work()
    steps = {job.step.partition("/")[0] for job in jobs}
    assert {step for step in steps if "train" in step or "collect" in step} < tried.keys()
    assert {"score", "probe", "index_patches"} < tried.keys()
    assert all(cost.seconds > 0 and cost.memory_mb > 0 for cost in tried.values())


def test_unknown_target_is_named():
    with pytest.raises(ContrastlabError, match=r"results/table9\.csv is not a table or figure"):
        build_of().files_of("results/table9.csv")


def test_training_is_cut_short_and_scaled_up(monkeypatch):
    times = iter([0, 12, 14, 16])  # of the start, and of each step's end
    optimizer = torch.optim.SGD(torch.nn.Linear(249, 1000).parameters())
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: next(times)))
    cost = training_cost(lambda: [optimizer.step() for _ in count()], 101, torch.device("cpu"))
    assert (cost.seconds, cost.disk_mb) == (12 + 100 * 2, 1)


def test_hours_are_those_of_the_narrowest_resource():
    hour = Cost(3600, memory_mb=1000)
    assert wall_hours([hour] * 8, cores=4, gpu_slots=0) == 2
    assert wall_hours([hour._replace(cores=20)], cores=4, gpu_slots=0) == 5
    assert wall_hours([hour._replace(on_gpu=True)] * 8, cores=16, gpu_slots=2) == 4
    assert wall_hours([hour], cores=16, gpu_slots=0) == 1
    assert peak_memory_gb([hour, hour, hour._replace(memory_mb=4000)], cores=2) == 5
