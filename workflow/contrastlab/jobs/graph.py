"""Jobs, and the one graph that Snakemake runs and that `status`, `estimate` and `prune` read."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from contrastlab.config.custom import UserFile
from contrastlab.config.datasets import CustomDataset, Reading, usual_kind
from contrastlab.config.own_splits import may_be_split
from contrastlab.config.schema import Settings
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import result_name
from contrastlab.jobs.stored_specs import stored_form

SEED = "{seed}"
"""The placeholder for the seed in a job's paths, so that one Job serves all seeds of a run."""
_SEED_FOLDER = re.compile(r"/seed(\d+)/")
LARGE_FOLDERS = ("agents", "data", "runs", "tunings")
"""The folders of results/ that hold named results."""
BASE_MB = 1500  # memory of Python, PyTorch and the Snakemake process that wraps a cluster job
TRAINING_RULES = ("train", "pretrain", "train_supervised")
_LOG_NAMES = {
    **dict.fromkeys([*TRAINING_RULES, "train_decoder", "train_agent"], "train"),
    **{rule: rule for rule in ("collect", "merge", "tune", "download_agent")},
    "collect_shard": "shard{}",
}
"""Other rules' logs are named as their outputs."""


@dataclass(frozen=True)
class Job:
    """One call of an entry point. Paths start from the folder that the build runs in."""

    rule: str
    step: str
    """Its key in jobs/steps.py."""
    output: str
    """The file that it writes last. The job is finished once that exists."""
    spec: Any = None
    inputs: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """The outputs of other jobs that are passed to the entry point, by parameter."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its other arguments."""
    after: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Outputs of other jobs that it needs, but that are not passed to it."""
    memory_mb: int = 0
    """Memory needed in addition to that of Python and PyTorch."""
    beside: Sequence[str] = ()
    """Its other outputs."""
    rebuilt_when_stale: bool = False
    """A table or figure keeps its path, and is replaced when it is out of date."""

    @property
    def files(self) -> list[str]:
        return [self.output, *self.beside]

    @property
    def folder(self) -> str:
        """The name of the agent, data set, run or tuning that it belongs to."""
        return result_name_in(self.output)

    @property
    def log(self) -> str:
        """The path of its log, which is that of its rule in workflow/rules/."""
        output = Path(self.output)
        name = _LOG_NAMES.get(self.rule, "{}").format(output.stem)
        if output.parts[1] == "data":
            return f"results/data/{self.folder}/logs/{name}.log"
        if output.parts[1] in LARGE_FOLDERS:
            return f"{output.parent}/{name}.log"
        return f"results/logs/{self.spec.name if self.spec else self.step}.log"

    def needs(self, name: str | None = None) -> list[str]:
        """Returns the outputs of other jobs that it needs: all, or those under one name."""
        named = {**self.inputs, **self.after}
        chosen = [named.get(name, ())] if name else named.values()
        return [*chain.from_iterable([one] if isinstance(one, str) else one for one in chosen)]

    def arguments(self) -> str:
        """Returns the entry point's arguments as JSON."""
        spec = (
            {"spec": self.spec.model_dump(mode="json", exclude_defaults=True)} if self.spec else {}
        )
        return json.dumps({**spec, **self.inputs, **self.options, "out": self.output}, default=str)

    def with_seed(self, seed: str) -> Self:
        def fill(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: fill(inner) for key, inner in value.items()}
            if isinstance(value, list | tuple):
                return list(map(fill, value))
            return value.replace(SEED, seed) if isinstance(value, str) else value

        names = ("output", "inputs", "options", "beside")
        return replace(self, **{name: fill(getattr(self, name)) for name in names})


def run_file(run: str, name: str) -> str:
    """Returns the path of a file in any seed's folder of a run."""
    return f"results/runs/{run}/seed{SEED}/{name}"


def result_name_in(path: str) -> str:
    """Returns NAME of results/<kind>/NAME/..."""
    return path.split("/")[2]


class Graph:
    """All jobs for the given settings, keyed by output path."""

    def __init__(self) -> None:
        self.specs: dict[str, Any] = {}
        """Maps each result name to its spec."""
        self.jobs: dict[str, Job] = {}
        self.user_file = cache(UserFile.at)
        self.may_be_split = cache(may_be_split)
        self._usual_kind = cache(usual_kind)
        """These read each of the user's files once, however many rows use it."""
        self.lazy_jobs: dict[str, Callable[[], Job]] = {}
        """Table and figure jobs, built on demand since their inputs depend on tuning results."""
        self._with_seeds: dict[str, Job] = {}

    def reading_of(self, dataset: CustomDataset, file: Path) -> Reading:
        """Returns how a file of this data set is read, as results are named by it."""
        is_usual = (reading := dataset.reading).read_as == self._usual_kind(file)
        return reading.model_copy(update={"read_as": None}) if is_usual else reading

    def name(self, label: str, step: str, spec: BaseModel | None = None) -> str:
        """Returns the name of a result. Equal specs get the same one, and so share their job."""
        name = result_name(label, step, stored_form(spec) if spec else None)
        self.specs[name] = spec
        return name

    def add(self, job: Job) -> None:
        self.jobs.setdefault(job.output, job)

    def __getitem__(self, path: str) -> Job:
        if path in self.lazy_jobs:
            return self.lazy_jobs[path]()
        if path not in self._with_seeds:
            seed = _SEED_FOLDER.search(path)
            job = self.jobs.get(_SEED_FOLDER.sub(f"/seed{SEED}/", path))
            if job is None:
                raise ContrastlabError(f"no job makes {path} with these settings")
            self._with_seeds[path] = job.with_seed(seed[1]) if seed else job
        return self._with_seeds[path]

    def job_with_log(self, log: str) -> Job | None:
        seed, of_any_seed = _SEED_FOLDER.search(log), _SEED_FOLDER.sub(f"/seed{SEED}/", log)
        job = next((job for job in self.jobs.values() if job.log == of_any_seed), None)
        return job.with_seed(seed[1]) if job and seed else job

    def upstream(
        self, paths: Iterable[str], stop_at: Callable[[Job], bool] = lambda job: False
    ) -> Iterator[Job]:
        """Yields the jobs that make `paths`, and all that those need, each once.

        It leaves out the jobs for which `stop_at` is true, and does not follow their inputs.
        """
        waiting, seen = deque(paths), set()
        while waiting:
            if (path := waiting.popleft()) not in seen:
                seen.add(path)
                if not stop_at(job := self[path]):
                    yield job
                    waiting.extendleft(reversed(job.needs()))


def is_finished(job: Job) -> bool:
    """Returns whether the output exists. Always False for tables and figures: see is_current."""
    return not job.rebuilt_when_stale and Path(job.output).exists()


@dataclass(frozen=True)
class Plan:
    """Settings, and the graph that the planning functions add their jobs to."""

    settings: Settings
    graph: Graph = field(default_factory=Graph)

    def training_options(self, gpu_mb: int, always_float32: bool = False) -> dict[str, Any]:
        """`gpu_mb` is what the data and a step take on a GPU."""
        use = self.settings.gpu_use
        use = use._replace(memory_mb=gpu_mb, tf32=use.tf32 and not always_float32)
        return {"seed": SEED, "device": self.settings.device, "gpu": use._asdict()}

    def add_training(self, job: Job, curve: str = "loss.csv", title: str = "") -> None:
        """Adds a job that also writes a curve and run.json and, given a `title`, draws it."""
        beside = [f"{job.output.rpartition('/')[0]}/{name}" for name in (curve, "run.json")]
        self.graph.add(replace(job, beside=beside, options={**job.options, **self.picture(title)}))

    def picture(self, title: str) -> dict[str, str]:
        """Returns the option with which a job draws what it has made."""
        return {"picture": title} if title and self.settings.pictures else {}

    def with_settings(self, settings: Settings) -> Self:
        """Returns a plan that adds to the same graph."""
        return replace(self, settings=settings)
