"""What an estimate counts and how it scales. Its accuracy is a measurement: docs/performance.md."""

import json
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from contrastlab.config.load import load_settings
from contrastlab.config.sources import parse_overrides
from contrastlab.errors import ContrastlabError
from contrastlab.estimate import timing
from contrastlab.estimate.pending import after_tuning, dry_run
from contrastlab.estimate.samples import name_of, take_sample
from contrastlab.estimate.timing import Cost, training_cost
from contrastlab.estimate.totals import hours, memory_gb
from contrastlab.estimate.trials import trial_of
from contrastlab.settings.negative_sampling import NegativeSampling
from contrastlab.settings.plan import Plan
from tests.builds import contrastlab
from tests.samples import ROOT, bvsdim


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
    monkeypatch.setattr(timing, "LEAST_SECONDS", 0)
    config = ["preset=smoke", "games=[shapes, pong]", "slots=3", "seeds=2"]
    loaded = load_settings(ROOT, overrides := parse_overrides(config))
    paper = NegativeSampling(loaded, plan := Plan(loaded.settings))
    jobs = dry_run(["negative_sampling", "results/bvsdim/table2.csv"], [], config)

    # Table 2 has three methods, of which SRN has one seed, and Figure 6 two counts of negatives.
    later = Counter(job.step for job in after_tuning(jobs, plan, paper))
    assert later["train_cswm"] == later["score"] == (2 + 2 + 1) + 2 * 2

    second, samples, tried = bvsdim(**overrides).plan, {}, {}
    for job in jobs:
        if job.step not in tried and (trial := trial_of(job, plan, second)):
            work, source, batch_size = trial
            if source and name_of(source) not in samples:
                samples[name_of(source)] = take_sample(source, batch_size, tmp_path)
            tried[job.step] = work(source, samples[name_of(source)]) if source else work()
    steps = {job.step for job in jobs}
    assert {step for step in steps if "train" in step or "collect" in step} < tried.keys()
    assert {"score", "probe", "index_patches"} < tried.keys()
    assert all(cost.seconds > 0 and cost.memory_mb > 0 for cost in tried.values())


@pytest.mark.slow
def test_unknown_target_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ContrastlabError, match=r"(?s)cannot plan.*results/table9\.csv"):
        dry_run(["results/table9.csv"], [], [])


def test_training_is_cut_short_and_scaled_up(monkeypatch):
    times = iter([0, 12, 14, 16])  # of the start, and of each step's end
    optimizer = torch.optim.SGD(torch.nn.Linear(249, 1000).parameters())
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: next(times)))
    cost = training_cost(lambda: [optimizer.step() for _ in count()], 101, torch.device("cpu"))
    assert (cost.seconds, cost.disk_mb) == (12 + 100 * 2, 1)


def test_hours_are_those_of_the_narrowest_resource():
    hour = Cost(3600, memory_mb=1000)
    assert hours([hour] * 8, cores=4, gpu_seats=0) == 2
    assert hours([hour._replace(cores=20)], cores=4, gpu_seats=0) == 5
    assert hours([hour._replace(on_gpu=True)] * 8, cores=16, gpu_seats=2) == 4
    assert hours([hour], cores=16, gpu_seats=0) == 1
    assert memory_gb([hour, hour, hour._replace(memory_mb=4000)], cores=2) == 5
