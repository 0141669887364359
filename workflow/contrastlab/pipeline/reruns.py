"""Decides which jobs run, so that the rules can keep Snakemake from going by files' times."""

import os
from collections.abc import Iterable

from contrastlab.jobs.episodes import episodes_path
from contrastlab.jobs.graph import Graph, Job, is_finished
from contrastlab.pipeline.stamps import is_current


class Reruns:
    def __init__(
        self, graph: Graph, targets: Iterable[str], forced: Iterable[str], force_all: bool
    ) -> None:
        """`forced` are rules and files."""
        self._graph, self._force_all = graph, force_all
        self._forced = set(map(os.path.relpath, forced))
        self._lost = {os.path.relpath(one) for one in targets if not os.path.exists(one)}  # noqa: PTH110
        self._redone, self._will_run = dict[str, bool](), dict[str, bool]()

    def will_run(self, job: Job) -> bool:
        """Returns whether the job must run, if its output is needed. The answer never changes."""
        if job.rule == "collect_shard":  # whose output is deleted once it is merged
            job = self._graph[episodes_path(job.folder)]
        if job.output not in self._will_run:
            done = is_current(job, self._graph) if job.rebuilt_when_stale else is_finished(job)
            self._will_run[job.output] = not done or self._is_redone(job)
        return self._will_run[job.output]

    def _is_redone(self, job: Job) -> bool:
        """Whether it is forced, follows from a forced job, or has lost a file that is asked for."""
        if job.output not in self._redone:
            self._redone[job.output] = (
                self._force_all
                or not self._forced.isdisjoint([job.rule, *job.files])
                or not self._lost.isdisjoint(job.beside)
                or any(self._is_redone(self._graph[path]) for path in job.needs())
            )
        return self._redone[job.output]
