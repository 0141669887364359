"""Names the splits of each data set, and says which model and ranking go with it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from contrastlab.settings.fingerprint import named
from contrastlab.settings.jobs import (
    AgentJob,
    ExtractorName,
    FullAtariJob,
    GridJob,
    Policy,
    ShortAtariJob,
    SplitJob,
)
from contrastlab.settings.schema import Settings
from contrastlab.settings.sections import HORIZONS, GridName, Network, Training


@dataclass(frozen=True)
class Dataset:
    name: str
    splits: dict[str, str]
    """The names of the jobs for train, test and, on Atari, validation."""
    extractor: ExtractorName
    slot_size: int
    network: Network
    training: Training
    pool: int
    forgive_duplicates: bool
    horizons: tuple[int, ...] = HORIZONS
    policy: Policy | None = None


class Datasets:
    """Asking for a data set adds its jobs, by name, to `splits` and `agents`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.agents: dict[str, AgentJob] = {}
        self.splits: dict[str, SplitJob] = {}

    def named_jobs(self, kind: type[SplitJob]) -> list[str]:
        return [name for name, job in self.splits.items() if isinstance(job, kind)]

    def checkpoint(self, game: str) -> Path:
        return self.settings.full_atari.checkpoints[game]

    def grid(self, world: GridName, immovable: bool) -> Dataset:
        settings, grids = self.settings, self.settings.grids
        name = f"{world}_immovable" if immovable else world
        splits = {}
        for split, episodes in grids.episodes:
            job = GridJob(
                dataset=name,
                split=split,
                episodes=episodes,
                steps=getattr(grids.steps, split),
                seed=grids.seed,
                world=world,
                immovable=immovable,
            )
            splits[split] = self._add("collect_grid", job)
        own = grids.shapes if world == "shapes" else grids.cubes
        return Dataset(
            name,
            splits,
            extractor="small" if world == "shapes" else "large",
            slot_size=grids.slot_size,
            network=own.network.applied_to(settings.network),
            training=own.training.applied_to(settings.training),
            pool=grids.episodes.test,
            forgive_duplicates=True,
        )

    def short_atari(self, game: str, test_episodes: int | None = None) -> Dataset:
        settings, data = self.settings, self.settings.short_atari
        length = data.warmup[game] + 1
        rules = settings.full_atari.games[game].model_copy(
            update={"warmup": (length, length + 1), "discard": "nothing"}
        )
        sizes = dict(data.episodes) | {"test": test_episodes or data.episodes.test}
        splits = {}
        for split, episodes in sizes.items():
            job = ShortAtariJob(
                dataset=game,
                split=split,
                episodes=episodes,
                steps=data.steps,
                seed=data.seed,
                game=game,
                rules=rules,
            )
            splits[split] = self._add("collect_short", job)
        return Dataset(
            game,
            splits,
            extractor="medium",
            slot_size=settings.cswm.slot_size,
            network=settings.network,
            training=data.training.applied_to(settings.training),
            pool=settings.ranking.pool,
            forgive_duplicates=False,
            horizons=tuple(range(1, max(HORIZONS) + 1)),  # Figure 3 draws every step
        )

    def full_atari(self, game: str) -> Dataset:
        settings, data = self.settings, self.settings.full_atari
        policy, agent = self._policy(game)
        splits: dict[str, str] = {}
        for split, episodes in data.episodes:
            job = FullAtariJob(
                dataset=f"{game}_full",
                split=split,
                episodes=episodes,
                steps=data.steps,
                seed=data.seed,
                game=game,
                rules=data.games[game],
                shard_size=data.shard_size,
                policy=policy,
                epsilon=1.0 if policy == "random" else data.epsilon,
                agent=agent,
                earlier=tuple(splits.values()),
            )
            splits[split] = self._add("collect", job)
        return Dataset(
            f"{game}_full",
            splits,
            extractor="medium",
            slot_size=settings.cswm.slot_size,
            network=settings.network,
            training=settings.training,
            pool=settings.ranking.pool,
            forgive_duplicates=True,
            policy=policy,
        )

    def _add(self, step: str, job: SplitJob) -> str:
        name = named(f"{job.dataset}-{job.split}", step, job)
        self.splits[name] = job
        return name

    def _policy(self, game: str) -> tuple[Policy, str | None]:
        data = self.settings.full_atari
        if game in data.checkpoints:
            return "checkpoint", hashlib.sha256(self.checkpoint(game).read_bytes()).hexdigest()
        if data.policy == "random":
            return "random", None
        job = AgentJob(game=game, frame_skip=data.games[game].frame_skip, a3c=self.settings.a3c)
        name = named(game, "train_agent", job)
        self.agents[name] = job
        return "a3c", name
