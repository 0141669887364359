"""Waits for room in the queue, and follows each job to its end.

The stock executor fails a job that a full queue refuses. It waits forever for a job that was
preempted without being requeued, for one that left the queue between two polls, and for all jobs if
`sacct` is installed but the cluster keeps no accounts.
"""

import re
import subprocess
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as stock

FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}
MAY_BE_REQUEUED = {"NODE_FAIL", "PREEMPTED"}
POLLS_OF_PATIENCE = 3  # as accounting, a requeue and a network file system all lag
QUEUE_IS_FULL = re.compile(r"Submit\w*Limit|temporarily (unable|unavailable)")
LONGEST_PAUSE = 4.5  # times the first, which by default gives the stock executor's three minutes

States = dict[str, list[str]]
"""Each job's state and nodes, by its id."""


class Executor(stock.Executor):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._refused, self._pause = deque[Any](), 0.0
        super().__init__(*arguments, **options)

    def report_job_error(self, job_info: Any, msg: str | None = None, **options: Any) -> None:
        if job_info.external_jobid is None and QUEUE_IS_FULL.search(msg or ""):
            self.logger.info(f"The queue is full, so job {job_info.job.jobid} waits for room.")
            self._refused.append(job_info.job)
        else:
            super().report_job_error(job_info, msg=msg, **options)

    async def check_active_jobs(self, jobs: list[Any]) -> AsyncIterator[Any]:
        """Yields the jobs that go on, and reports the others."""
        states = states_of([job.external_jobid for job in jobs], self.run_uuid) if jobs else {}
        if states is None:
            self.logger.warning("SLURM does not answer, and will be asked again.")
        going = [job for job in jobs if states is None or self._goes_on(job, states)]
        for job in going:
            yield job
        for waiting in range(len(self._refused), 0, -1):
            self.run_job(self._refused.popleft())
            if len(self._refused) >= waiting:  # it was refused again
                break
        # While nothing ends, ask less and less often.
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        longer = min(max(self._pause + first / 4, first), LONGEST_PAUSE * first)
        self._pause = longer if jobs and going == jobs else first
        self.next_seconds_between_status_checks = self._pause

    def _goes_on(self, job: Any, states: States) -> bool:
        state, nodes = states.get(job.external_jobid, ["", ""])
        job.aux["doubts"] = job.aux.get("doubts", 0) + 1 if state in ("", *MAY_BE_REQUEUED) else 0
        if state:  # kept, as SLURM may forget an ended job while it is in doubt
            job.aux["end"] = f"ended as {state}" if state in (*FAILED, *MAY_BE_REQUEUED) else None
        if state == "NODE_FAIL" and nodes:
            self._failed_nodes.add(nodes)  # which the stock executor excludes from then on
        log = Path(job.aux["slurm_logfile"])
        if state == "COMPLETED" or (not state and _has_its_outputs(job.job, log)):
            self.report_job_success(job)
            if not self.workflow.executor_settings.keep_successful_logs:
                log.unlink(missing_ok=True)
        elif job.aux["doubts"] >= POLLS_OF_PATIENCE or state in FAILED:
            end = job.aux.get("end") or "left the queue without its output"
            self.report_job_error(
                job, f"SLURM job {job.external_jobid} {end}. ", aux_logs=[str(log)]
            )
        else:
            return True
        return False


def states_of(ids: list[str], name: str) -> States | None:
    """Asks the queue, and accounting about jobs that have left it. None if neither answers."""
    # Without --all and --array, hidden partitions and pending tasks of an array are left out.
    queued = _ask(
        "squeue", "--all", "--array", "--states=all", "--format=%i|%T|%N", f"--name={name}"
    )
    if gone := [one for one in ids if one not in (queued or {})]:
        fields = ["--allocations", "--parsable2", "--format=JobID,State,NodeList", "--clusters=all"]
        accounted = _ask("sacct", *fields, f"--name={name}", f"--jobs={','.join(gone)}") or {}
        if queued is None and not accounted.keys() >= set(gone):
            return None
        return accounted | (queued or {})
    return queued


def _ask(*command: str) -> States | None:
    try:
        lines = subprocess.run(
            [*command, "--noheader"], capture_output=True, text=True, timeout=60, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.split("|") for line in lines if line.count("|") == 2)
    # sacct writes states such as "CANCELLED by 1000".
    return {number: [state.partition(" ")[0], nodes] for number, state, nodes in rows}


def _has_its_outputs(job: Any, log: Path) -> bool:
    """A forced job's outputs were there before it, so its log must also say that it finished."""
    ended = log.exists() and b"(100%) done" in log.read_bytes()
    return ended and all(Path(path).exists() for path in job.output)
