"""Plans the jobs that collect or import episodes."""

from math import prod
from typing import Any

from contrastlab.config.sections import MAX_DATA_GB
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import Job, Plan
from contrastlab.jobs.specs import FramesSpec, FullAtariSpec, SplitSpec, SplittingSpec

MAX_SHARDS = 2000
GUESSED_SIZE = (128, 128)  # of native frames, which are unknown until they are read


def episodes_path(name: str) -> str:
    return f"results/data/{name}/episodes.h5"


def data_mb(plan: Plan, name: str) -> int:
    """Returns the size in memory of the frames of these episodes, or of these splits."""
    if isinstance(spec := plan.graph.specs[name], SplittingSpec):
        return data_mb(plan, spec.data)
    if isinstance(spec, SplitSpec):
        frames, frame_bytes = spec.episodes * (spec.steps + 2), 3 * 50 * 50
    else:
        frames, frame_bytes = spec.steps, 210 * 160
    if size := getattr(spec, "size", None):
        frame_bytes = max(frame_bytes, 3 * prod(GUESSED_SIZE if size == "native" else size))
    return int(frames * frame_bytes // 10**6)


def add_episodes(plan: Plan, label: str, spec: SplitSpec | FramesSpec) -> str:
    """Adds the jobs that collect some episodes, and returns their name."""
    name = plan.graph.name(label, spec.step, spec)
    folder, output = f"results/data/{name}", episodes_path(name)
    if output in plan.graph.jobs:
        return name
    _check_size(spec, data_mb(plan, name))
    options = plan.picture(label.replace("-", ", "))
    if isinstance(spec, FullAtariSpec):
        job = Job(
            "merge", "merge", output, None, {"shards": _add_shards(plan, folder, spec)}, options
        )
    else:
        memory = 1000 if isinstance(spec, FramesSpec) else 0
        job = Job("collect", spec.step, output, spec, options=options, memory_mb=memory)
    plan.graph.add(job)
    return name


def _add_shards(plan: Plan, folder: str, spec: FullAtariSpec) -> list[str]:
    inputs: dict[str, Any] = {"earlier": list(map(episodes_path, spec.earlier))}
    given = {}
    if spec.policy == "a3c":
        inputs["agent"] = f"results/agents/{spec.agent}/agent.pt"
    elif own := plan.settings.full_atari.checkpoints.get(spec.game):
        given["agent"] = own.resolve()
    elif spec.policy == "checkpoint":
        folder_of_agent = f"results/agents/{plan.graph.name(spec.game, 'download_agent')}"
        inputs["agent"] = output = f"{folder_of_agent}/published.pt"
        source = {"game": spec.game, "mirror": plan.settings.agents_url}
        plan.graph.add(Job("download_agent", "download_agent", output, options=source))
    paths = [f"{folder}/shards/{number}.h5" for number in range(len(spec.shards))]
    for number, path in enumerate(paths):
        options = {"shard": number, **given}
        plan.graph.add(Job("collect_shard", "collect", path, spec, inputs, options))
    return paths


def _check_size(spec: SplitSpec | FramesSpec, size_mb: int) -> None:
    if isinstance(spec, SplitSpec):
        name, keys = f"the {spec.split} split of {spec.dataset}", "its episodes or steps"
    else:
        name, keys = f"the {spec.purpose} frames of {spec.game}", "bvsdim.data.steps"
    if size_mb > MAX_DATA_GB * 1000:
        raise ContrastlabError(
            f"{name} would fill {size_mb // 1000:,} GB, and the limit is {MAX_DATA_GB}: "
            f"lower {keys}"
        )
    if isinstance(spec, FullAtariSpec) and spec.episodes > MAX_SHARDS * spec.shard_size:
        raise ContrastlabError(
            f"{name} would have more than {MAX_SHARDS:,} shards: raise full_atari.shard_size"
        )
