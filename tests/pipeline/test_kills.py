"""Whole builds that are stopped in every way, and run again."""

import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from contrastlab.pipeline.folder import lock_folder
from tests.builds import SMALL, TABLE, command, known_digests, snakemake, wait_for
from tests.samples import ROOT

pytestmark = pytest.mark.slow

CONFIG = (*SMALL, "pictures=false", "checkpoint_minutes=0.005")
STOPS = [
    (os.killpg, signal.SIGKILL),
    (os.kill, signal.SIGKILL),  # Snakemake alone, so that its jobs go on beside the next build
    (os.killpg, signal.SIGINT),  # Ctrl-C
    (os.killpg, signal.SIGKILL),
    (os.killpg, signal.SIGTERM),
]


def made(folder):
    files = [folder / TABLE, *folder.glob("results/runs/*/*/model.pt")]
    files += [folder / "results/table3_seeds.csv", *folder.glob("results/runs/*/*/loss.csv")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def start(tmp_path):
    """Starts a build in a process group of its own, and returns once it runs jobs."""
    builds = []

    def started():
        with (output := tmp_path / f"build{len(builds)}.txt").open("w") as file:
            how = {"stdout": file, "stderr": file, "start_new_session": True}
            how["env"] = os.environ | known_digests(ROOT)
            builds.append(build := subprocess.Popen(command(*CONFIG), cwd=tmp_path, **how))
        wait_for(lambda: "Execute" in output.read_text() or build.poll() is not None)
        return build, output

    yield started
    for build in builds:
        with suppress(ProcessLookupError):
            os.killpg(build.pid, signal.SIGKILL)


def test_ten_kills_at_random_moments_end_in_the_same_table(small_build, start, tmp_path):
    (unbroken, seconds), rng, kills = small_build, random.Random(0), 0
    while kills < 10:
        build, output = start()
        try:
            assert build.wait(rng.uniform(0, seconds / 6)) == 0, output.read_text()[-4000:]
        except subprocess.TimeoutExpired:
            send, number = STOPS[kills % len(STOPS)]
            send(build.pid, number)
            build.wait(120)
            kills += 1
        else:  # it ended before its kill
            assert made(tmp_path) == made(unbroken)
            shutil.rmtree(tmp_path / "results")
            seconds /= 2

    snakemake(tmp_path, *CONFIG)
    assert made(tmp_path) == made(unbroken)
    assert not list(tmp_path.glob("results/**/*.checkpoint"))


def test_build_deletes_the_checkpoints_of_jobs_killed_after_their_output(small_build, tmp_path):
    folder = shutil.copytree(small_build[0], tmp_path / "build")
    logs = [*folder.glob("results/data/**/*.log"), *folder.glob("results/runs/**/*.log")]
    assert {"shard0", "merge", "train"} <= {log.stem for log in logs}
    for log in logs:
        log.with_suffix(".checkpoint").touch()
        log.with_name(f".{log.stem}.partial.checkpoint").touch()
    unfinished = next(folder.glob("results/runs/*")) / "seed99/train.checkpoint"
    unfinished.parent.mkdir()
    unfinished.touch()
    (folder / TABLE).unlink()
    snakemake(folder, *CONFIG)
    assert list(folder.glob("results/**/*.checkpoint")) == [unfinished]


def test_stopped_training_goes_before_those_not_begun(small_build, tmp_path):
    folder = shutil.copytree(small_build[0], tmp_path / "build")
    begun = next(folder.glob("results/runs/*")) / "seed2/train.checkpoint"
    begun.parent.mkdir()
    begun.touch()
    planned = snakemake(folder, *CONFIG, "seeds=4", dry=True).split("\n\n")
    trainings = [job for job in planned if "rule train:" in job]
    [first] = (job for job in trainings if "priority: 0.5" in job)
    assert len(trainings) > 2
    assert str(begun.relative_to(folder).with_name("model.pt")) in first


def test_sigterm_while_the_scheduler_holds_its_lock_ends_the_build(tmp_path):
    # Snakemake holds that lock as it notes a finished job.
    hook = """
import signal, sys
from snakemake.cli import main
from snakemake.jobs import Job
postprocess = Job.postprocess
def interrupted(*arguments, **options):
    signal.raise_signal(signal.SIGTERM)
    return postprocess(*arguments, **options)
Job.postprocess = interrupted
main(sys.argv[1:])
"""
    python, _, _, *arguments = command(*CONFIG)
    how = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 120}
    ended = subprocess.run([python, "-c", hook, *arguments], check=False, **how)
    assert "Will exit after finishing currently running jobs" in ended.stderr
    assert not (tmp_path / TABLE).exists()


def test_second_build_in_a_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lock_folder():
        assert "a build is running in this folder" in snakemake(tmp_path, *CONFIG, fails=True)
    assert not (tmp_path / "results/data").exists()


def test_diverging_run_says_so_and_no_table_leaves_it_out(small_build, tmp_path):
    folder = shutil.copytree(small_build[0], tmp_path / "build")
    config = ("training={learning_rate: 1e30}", "table3={methods: cswm}")
    output = snakemake(folder, *CONFIG, *config, options=["--keep-going"], fails=True)
    assert "error: the loss is not finite by step" in output
    unbroken = made(small_build[0])
    assert unbroken.items() <= made(folder).items()
    assert {path.name for path in made(folder).keys() - unbroken.keys()} <= {"loss.csv"}
