"""The SLURM profile on a real one-node cluster, with two fake GPUs: see `make test-slurm`."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import psutil
import pytest

from tests.builds import TABLE, known_digests, wait_for
from tests.samples import ROOT

pytestmark = pytest.mark.slurm

HOST = socket.gethostname().partition(".")[0]
SCRIPTS = ROOT / "tests/slurm"
# More games, slots or methods would add minutes, and no rule. More epochs leave time to interfere.
CONFIG = ["preset=smoke", "games=pong", "slots=3", "table3={methods: [cswm_er]}", "pictures=false"]
CONFIG += ["checkpoint_minutes=0.002", "slurm={cpu_partition: cpu, gpu_partition: gpu}"]
HASTE = [
    "--contrastlab-slurm-init-seconds-before-status-checks=2",
    "--seconds-between-status-checks=2",
]
URGENT = ["srun", "--partition=urgent", "--cpus-per-task=8", "--mem=100", "true"]
# A limit of a QOS needs an accounting database. This refuses a third job with the same words.
LIMIT_OF_TWO = """
local accepted, listed = 0, 0
function slurm_job_submit(job, partitions, user)
    local queued = 0
    for _, other in pairs(slurm.jobs) do
        if other.job_state % 256 < 3 then queued = queued + 1 end
        listed = math.max(listed, other.job_id)
    end
    -- The list lags by up to a second.
    if queued + accepted - listed < 2 or job.partition == "urgent" then
        accepted = accepted + 1
        return slurm.SUCCESS
    end
    slurm.log_user("QOSMaxSubmitJobPerUserLimit")
    return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end
"""
SITECUSTOMIZE = """
import os, sys
if "contrastlab.pipeline.run_job" in sys.orig_argv and os.getenv("SLURM_STEP_GPUS"):
    from tests.simulated_gpu import simulated_gpu
    (gpu := simulated_gpu()).__enter__()
"""


class Cluster:
    def __init__(self, namespace, folder):
        self.inside, self.folder, self.build = ["ip", "netns", "exec", namespace], folder, None

    def run(self, *command):
        return subprocess.check_output([*self.inside, *command], cwd=self.folder, text=True)

    def start_build(self, target, *config):
        command = [sys.executable, "-m", "contrastlab", "run", target, "--profile", "slurm", *HASTE]
        with (self.folder / "output.txt").open("w") as file:
            how = {"cwd": self.folder, "stdout": file, "stderr": file}
            how["env"] = os.environ | known_digests(ROOT)
            self.build = subprocess.Popen([*self.inside, *command, "--config", *config], **how)

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    def next_training(self, other_than=None):
        """The process that trains seed 0, once it has written a checkpoint of its own."""
        found = wait_for(lambda: self._training(other_than) or self.build.poll() is not None, 1200)
        assert self.build.poll() is None, self.output[-4000:]
        return found

    def _training(self, other_than):
        for process in psutil.process_iter(["cmdline", "cwd"]):
            words = process.info["cmdline"] or []
            ours = process.info["cwd"] == str(self.folder) and "train_cswm/cswm_er" in words
            if ours and process != other_than and words[-1].endswith("seed0/train.log"):
                with suppress(FileNotFoundError):
                    written = (self.folder / words[-1]).with_suffix(".checkpoint").stat().st_mtime
                    if written > process.create_time() + 2:
                        return process
        return None

    def jobs_until_the_end(self):
        """Each job's rule, partition, GPUs, memory, time limit and restarts."""
        fields = "JobID:|,Comment:200|,Partition:|,tres-per-node:|,MinMemory:|,TimeLimit:|,"
        fields += "RestartCnt:|,Feature:"
        jobs = {}

        def ended():
            with suppress(subprocess.TimeoutExpired):
                self.build.wait(5)
            listed = self.run("squeue", "--all", "--noheader", "--states=all", f"--Format={fields}")
            for line in listed.splitlines():
                number, comment, *rest = (field.strip() for field in line.split("|"))
                jobs[int(number)] = [comment, *rest]
            return self.build.poll() is not None

        wait_for(ended, 1200)
        assert self.build.returncode == 0, self.output[-4000:]
        return [jobs[number] for number in sorted(jobs)]

    def run_record(self):
        [path] = self.folder.glob("results/runs/*/seed0/run.json")
        return json.loads(path.read_text())


@contextmanager
def running_cluster(folder, *slurm_conf):
    namespace = f"contrastlab-{os.getpid()}"
    with tempfile.TemporaryDirectory() as state:
        Path(state).chmod(0o755)  # or munged will not start
        Path(state, "job_submit.lua").write_text(LIMIT_OF_TWO)
        cluster = Cluster(namespace, folder)
        try:
            subprocess.run([SCRIPTS / "up.sh", namespace, state, *slurm_conf], check=True)
            yield cluster
        finally:
            if cluster.build:
                cluster.build.kill()
            subprocess.run([*cluster.inside, "scancel", "--me"])
            subprocess.run([SCRIPTS / "down.sh", namespace, state])


def test_two_seeds_share_a_gpu_through_a_preemption_and_a_retry(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    os.environ["PYTHONPATH"] = f"{tmp_path}:{ROOT}:{os.environ['PYTHONPATH']}"
    with running_cluster(tmp_path) as cluster:
        asking = ["slurm.gres=gpu:fake:1", "slurm.gpu_constraint=fast"]
        cluster.run(
            "scontrol",
            "update",
            f"NodeName={HOST}",
            "AvailableFeatures=fast",
            "ActiveFeatures=fast",
        )
        cluster.start_build(TABLE, *CONFIG, *asking, "seeds=2", "training={epochs: 20}")
        # Held still, so that it cannot end first. SLURM wakes a job before it sends SIGTERM.
        (first := cluster.next_training()).suspend()
        cluster.run(*URGENT)
        [log] = tmp_path.glob("results/runs/*/seed0/train.log")
        assert "interrupted, with a checkpoint" in log.read_text()
        cluster.next_training(other_than=first).send_signal(signal.SIGKILL)
        jobs = cluster.jobs_until_the_end()

    assert pd.read_csv(tmp_path / TABLE)["seeds"].tolist() == [2]
    run = cluster.run_record()
    assert (run["device"], run["resumed"], run["stages"]["training"]["steps"]) == ("cuda", 2, 80)
    on_cpu = [rule for rule, partition, gpus, *_ in jobs if (partition, gpus) == ("cpu", "N/A")]
    assert sum("score" in rule for rule in on_cpu) == 1, "one job scores both seeds"
    assert not any("table" in rule for rule, *_ in jobs), "the table is made locally"
    first_try, retry = (job[2:] for job in jobs if job[1] == "gpu")
    assert first_try == ["gres:gpu:fake:1", first_try[1], "8:00", "1", "fast"]
    assert retry == ["gres:gpu:fake:1", f"{2 * int(first_try[1][:-1])}M", "16:00", "0", "fast"]


def test_jobs_wait_for_room_and_are_followed_in_a_hidden_partition_to_any_end(tmp_path):
    config = [*CONFIG, "seeds=1", "device=cpu", "compute=dense", "training={epochs: 50}"]
    config += ["full_atari={policy: random, shard_size: 4}"]
    # An ended job is listed for three times the longest pause between two polls.
    with running_cluster(tmp_path, "MinJobAge=27", "JobSubmitPlugins=lua") as cluster:
        cluster.run("scontrol", "update", "PartitionName=cpu", "PreemptMode=CANCEL", "Hidden=YES")
        cluster.start_build(TABLE, *config)
        (first := cluster.next_training()).suspend()
        cluster.run(*URGENT)
        (second := cluster.next_training(other_than=first)).suspend()
        assert "ended as PREEMPTED" in cluster.output

        cluster.build.send_signal(signal.SIGSTOP)  # as if its polls were far apart
        second.kill()
        wait_for(
            lambda: (
                time.sleep(1) or not cluster.run("squeue", "--all", "--noheader", "--states=all")
            )
        )
        cluster.build.send_signal(signal.SIGCONT)
        cluster.jobs_until_the_end()
    assert "left the queue without its output" in cluster.output
    assert cluster.run_record()["resumed"] == 2
    assert "The queue is full" in cluster.output
    assert "sbatch failed" not in cluster.output


def test_pending_task_of_an_array_is_in_the_queue(tmp_path):
    asking = "from snakemake_executor_plugin_contrastlab_slurm.executor import states_of\n"
    with running_cluster(tmp_path) as cluster:
        task = cluster.run("sbatch", "--parsable", "--hold", "--array=1-3", "-Jmine", "--wrap=true")
        task = f"{task.strip()}_2"
        asking += f"print(states_of(['{task}'], 'mine')['{task}'][0])"
        assert cluster.run(sys.executable, "-c", asking) == "PENDING\n"


@pytest.mark.parametrize(
    ("polls", "end"),
    [
        (["RUNNING", "PREEMPTED", None, None], "ended as PREEMPTED"),
        (["PREEMPTED", "PENDING", None, None, None], "left the queue without its output"),
    ],
)
def test_job_that_slurm_forgets_is_reported_with_the_end_that_was_seen(polls, end):
    from snakemake_executor_plugin_contrastlab_slurm.executor import Executor

    job = SimpleNamespace(external_jobid="7", aux={"slurm_logfile": "none.log"}, job=None)
    executor = Mock()
    going = [Executor._goes_on(executor, job, {"7": [one, ""]} if one else {}) for one in polls]
    assert going == [True] * (len(polls) - 1) + [False]
    assert executor.report_job_error.call_args.args[1] == f"SLURM job 7 {end}. "
