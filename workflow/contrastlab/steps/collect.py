"""Rule collect."""

import hashlib
from pathlib import Path

from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.full import Greedy, collect_parts
from contrastlab.data.reader import read_starts
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.settings.fingerprint import require_planned_code
from contrastlab.settings.jobs import FullAtariSpec
from contrastlab.steps.entry import run


def main(job: FullAtariSpec, shard: int, agent: list[Path], earlier: list[Path], out: Path) -> None:
    """Collect one shard of a split, avoiding the starts of the earlier splits."""
    avoid = {start for path in earlier for start in read_starts(path)}
    greedy = _load(agent[0], job) if agent else None
    with collecting(out) as file:
        file.extend(collect_parts(job, job.shards[shard][len(file.so_far()) :], greedy, avoid))


def _load(path: Path, job: FullAtariSpec) -> Greedy:
    if job.policy == "checkpoint" and hashlib.sha256(path.read_bytes()).hexdigest() != job.agent:
        raise ContrastlabError(f"{path} has changed since the build began: start the build again")

    # Imported here so that a random warm-up does not wait for torch.
    import torch

    from contrastlab.data.atari.agent import load_agent

    require_planned_code("collect")  # again, as more was imported
    torch.set_num_threads(1)  # rounding, and with it a close choice of action, depends on threads
    return load_agent(path, Atari(job.game, job.rules.frame_skip).action_count).greedy


if __name__ == "__main__":
    run(main)
