"""Follows SLURM jobs to their end, in place of the executor plugin's own check.

The plugin waits forever for a job that was preempted without being requeued, for one that left the
queue between two polls, and for all jobs if `sacct` is installed but the cluster keeps no accounts.
"""

import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from contrastlab.progress import log

PLUGIN = "snakemake_executor_plugin_slurm"
FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
FAILED |= {"PREEMPTED", "TIMEOUT"}
MAY_BE_REQUEUED = {"NODE_FAIL", "PREEMPTED"}
POLLS_OF_PATIENCE = 3  # as accounting, a requeue and a network file system all lag


def follow_jobs_to_their_end() -> None:
    if plugin := sys.modules.get(PLUGIN):  # Snakemake has imported it, if it is installed
        plugin.Executor.check_active_jobs = check_active_jobs


async def check_active_jobs(executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
    """Yields the jobs that go on, and reports the others, as Snakemake asks of an executor."""
    settings = executor.workflow.executor_settings
    executor.next_seconds_between_status_checks = settings.init_seconds_before_status_checks
    states = states_of([job.external_jobid for job in jobs], executor.run_uuid) if jobs else {}
    for job in jobs:
        state = "not known yet" if states is None else states.get(job.external_jobid)
        in_doubt = state is None or state in MAY_BE_REQUEUED
        job.aux["doubts"] = job.aux.get("doubts", 0) + 1 if in_doubt else 0
        if state == "COMPLETED" or (state is None and _has_its_outputs(job)):
            executor.report_job_success(job)
            if not settings.keep_successful_logs:
                Path(job.aux["slurm_logfile"]).unlink(missing_ok=True)
        elif job.aux["doubts"] >= POLLS_OF_PATIENCE or state in FAILED - MAY_BE_REQUEUED:
            end = f"ended as {state}" if state else "left the queue without its output"
            message = f"SLURM job {job.external_jobid} {end}. "
            executor.report_job_error(job, msg=message, aux_logs=[str(job.aux["slurm_logfile"])])
        else:
            yield job


def states_of(ids: list[str], name: str) -> dict[str, str] | None:
    """Asks the queue, and accounting about jobs that have left it. None if neither answers."""
    queued = _ask("squeue", "--states=all", "--format=%i|%T", f"--name={name}")
    if gone := [one for one in ids if one not in (queued or {})]:
        fields = ["--allocations", "--parsable2", "--format=JobID,State", "--clusters=all"]
        accounted = _ask("sacct", *fields, f"--name={name}", f"--jobs={','.join(gone)}") or {}
        if queued is None and not accounted.keys() >= set(gone):
            log.warning("contrastlab: SLURM does not answer, and will be asked again")
            return None
        return accounted | (queued or {})
    return queued


def _ask(*command: str) -> dict[str, str] | None:
    try:
        lines = subprocess.run(
            [*command, "--noheader"], capture_output=True, text=True, timeout=60, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None
    # sacct writes states such as "CANCELLED by 1000".
    return dict(line.partition(" ")[0].split("|", 1) for line in lines if "|" in line)


def _has_its_outputs(job: Any) -> bool:
    return all(Path(path).exists() for path in job.job.output)
