"""What an estimate counts and how it scales. Its accuracy is a measurement: docs/running.md."""

import json

import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.estimate import START_SECONDS, Cost, job_costs, peak_memory_gb, wall_hours
from contrastlab.pipeline.timings import OWN_TIMINGS, note_timing, work_of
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


def test_every_costly_job_has_a_timing_to_go_by(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = build_of("quick", games=["shapes", "pong"], slots=3, seeds=2)
    jobs = planned.foreseen([*planned.files_of("negative_sampling"), "results/bvsdim/table2.csv"])
    # Table 2 has three methods, of which SRN has one seed.
    assert sum("/runs/pong-" in job.output and "scores-test" in job.output for job in jobs) >= 5
    costs = zip(jobs, job_costs(jobs, planned, 1), strict=True)
    long = [cost for job, cost in costs if job.rule.count("train") or job.rule.count("collect")]
    assert min(cost.seconds for cost in long) > START_SECONDS


def test_own_timings_replace_ours_and_scale_with_the_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def seconds(slowness, **settings):
        build = build_of("quick", games="pong", methods="cswm", seeds=1, **settings)
        [job] = (job for job in build.pending(build.files_of("table3")) if job.rule == "train")
        [cost] = job_costs([job], build, slowness)
        return cost.seconds - slowness * START_SECONDS, work_of(job, build.graph)

    (ours, work), (slower, _) = seconds(1), seconds(3)
    assert slower == pytest.approx(3 * ours)
    note_timing(work, 1000)
    OWN_TIMINGS.write_text(f"half a li{OWN_TIMINGS.read_text()[:5]}\n{OWN_TIMINGS.read_text()}")
    assert seconds(3)[0] == pytest.approx(1000)
    assert seconds(3, training={"epochs": 33})[0] == pytest.approx(1100)


def test_unknown_target_is_named():
    with pytest.raises(ContrastlabError, match=r"results/table9\.csv is not a table or figure"):
        build_of().files_of("results/table9.csv")


def test_hours_are_those_of_the_narrowest_resource():
    hour = Cost(3600, memory_mb=1000)
    assert wall_hours([hour] * 8, cores=4) == 2
    assert wall_hours([hour._replace(cores=20)], cores=4) == 5
    assert wall_hours([hour], cores=16) == 1
    assert peak_memory_gb([hour, hour, hour._replace(memory_mb=4000)], cores=2) == 5
