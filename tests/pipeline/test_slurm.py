"""The SLURM profile on a real one-node cluster, with two fake GPUs: see `make test-slurm`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.builds import TABLE, wait_for
from tests.samples import ROOT

pytestmark = pytest.mark.slurm

SCRIPTS = ROOT / "tests/slurm"
# More games, slots or seeds would add minutes, and no rule. More epochs leave time to interfere.
CONFIG = ["preset=smoke", "games=pong", "slots=3", "seeds=1", "pictures=false"]
CONFIG += ["training={epochs: 60}", "checkpoint_minutes=0.002"]
CONFIG += ["slurm={cpu_partition: cpu, gpu_partition: gpu}"]
HASTE = ["--slurm-init-seconds-before-status-checks=3", "--seconds-between-status-checks=3"]


@pytest.fixture
def on_cluster():
    """The start of a command that runs there."""
    namespace = f"contrastlab-{os.getpid()}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # or munged will not start
        try:
            subprocess.run([SCRIPTS / "up.sh", namespace, folder], check=True)
            inside = ["ip", "netns", "exec", namespace]
            yield inside
            subprocess.run([*inside, "scancel", "--me"], check=True)
        finally:
            subprocess.run([SCRIPTS / "down.sh", namespace, folder])


def training(folder, other_than=None):
    """The process of this folder's C-SWM-ER run, once it has written a checkpoint of its own."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        words = process.info["cmdline"] or []
        ours = process.info["cwd"] == str(folder) and "train_cswm/cswm_er" in words
        if ours and process != other_than and "-cswm_er-" in words[-1]:
            with suppress(FileNotFoundError):
                written = (folder / words[-1]).with_suffix(".checkpoint").stat().st_mtime
                if written > process.create_time() + 2:
                    return process
    return None


def test_table_is_built_through_a_preemption_and_a_retry(on_cluster, tmp_path):
    command = [*on_cluster, sys.executable, "-m", "contrastlab", "run", TABLE, "--profile", "slurm"]
    with (output := tmp_path / "output.txt").open("w") as file:
        build = subprocess.Popen(
            [*command, *HASTE, "--config", *CONFIG], cwd=tmp_path, stdout=file, stderr=file
        )

    def next_training(other_than=None):
        found = wait_for(lambda: training(tmp_path, other_than) or build.poll() is not None, 1200)
        assert build.poll() is None, output.read_text()[-4000:]
        return found

    try:
        # Held still, so that it cannot end first. SLURM wakes a job before it sends SIGTERM.
        (first := next_training()).suspend()
        urgent = ["--partition=urgent", "--cpus-per-task=8", "--mem=100", "true"]
        subprocess.run([*on_cluster, "srun", *urgent], check=True, cwd=tmp_path)
        [log] = tmp_path.glob("results/runs/*-cswm_er-*/seed0/train.log")
        assert "interrupted, with a checkpoint" in log.read_text()

        next_training(other_than=first).send_signal(signal.SIGKILL)
        fields = "Comment:200|,Partition:|,tres-per-job:|,MinMemory:|,TimeLimit:|,RestartCnt:"
        listed = set()

        def finished():
            ask = [*on_cluster, "squeue", "--noheader", "--states=all", f"--Format={fields}"]
            listed.update(subprocess.check_output(ask, text=True).splitlines())
            with suppress(subprocess.TimeoutExpired):
                build.wait(10)
            return build.poll() is not None

        wait_for(finished, 1200)
    finally:
        build.kill()
    assert build.returncode == 0, output.read_text()[-4000:]

    assert pd.read_csv(tmp_path / TABLE)["model"].tolist() == ["cswm", "cswm_er", "world_model_ae"]
    run = json.loads(log.with_name("run.json").read_text())
    assert (run["resumed"], run["stages"]["contrastive"]["steps"]) == (2, 240)

    jobs = [[field.strip() for field in line.split("|")] for line in listed]
    asked = {
        (j[0].removeprefix("rule_").partition("_wildcards")[0], j[1], j[2])
        for j in jobs
        if j[1] != "urgent"
    }
    on_cpu = {
        (rule, "cpu", "N/A") for rule in ("train_agent", "collect_shard", "index_patches", "score")
    }
    assert asked == {("train", "gpu", "gres:gpu:1"), *on_cpu}, "the table is made locally"
    tries = sorted(j[3:] for j in jobs if j[0].startswith("rule_train_") and "-cswm_er-" in j[0])
    (memory, minutes, restarts), (more_memory, more_minutes, _) = tries
    assert (minutes, more_minutes, restarts) == ("8:00", "16:00", "1")
    assert int(more_memory[:-1]) == 2 * int(memory[:-1])
