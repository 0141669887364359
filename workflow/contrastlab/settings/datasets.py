"""Names the splits of each data set, and says which model and ranking go with it."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast, get_args

from contrastlab.config.custom import GymWorld, UserFile
from contrastlab.config.games import emulated_games, unknown_data
from contrastlab.config.schema import Settings
from contrastlab.config.sections import (
    GRID_OBJECTS,
    HORIZONS,
    Game,
    GridName,
    Method,
    Network,
    Training,
)
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.settings.fingerprint import named
from contrastlab.settings.jobs import (
    AgentSpec,
    ExtractorName,
    FullAtariSpec,
    GridSpec,
    GymSpec,
    ImportSpec,
    Policy,
    ShortAtariSpec,
    SplitSpec,
)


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

    def slots_for(self, method: Method, wanted: int) -> int:
        if method == "world_model_ae":
            if self.extractor != "medium":
                raise ContrastlabError("the AE has one slot, and a grid world needs one an object")
            return 1
        return wanted if self.extractor == "medium" else GRID_OBJECTS


class Datasets:
    """Asking for a data set adds its jobs, by name, to `splits` and `agents`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.agents: dict[str, AgentSpec] = {}
        self.splits: dict[str, SplitSpec] = {}

    def by_name(self, given: str) -> Dataset:
        """One of the user's, or one of ours by its name in a table."""
        if given in self.settings.datasets:
            return self._own(given)
        kind = next((end for end in ("_full", "_immovable") if given.endswith(end)), "")
        world, games = game_name(given.removesuffix(kind)), emulated_games()
        if world in get_args(GridName) and kind != "_full":
            return self.grid(cast(GridName, world), immovable=bool(kind))
        if world in games and kind != "_immovable":
            return self.full_atari(world) if kind else self.short_atari(world)
        known = [f"{grid}{end}" for grid in get_args(GridName) for end in ("", "_immovable")]
        known += [f"{game}{end}" for game in games for end in ("", "_full")]
        raise ContrastlabError(unknown_data(given, [*self.settings.datasets, *known]))

    def checkpoint(self, game: str) -> Path:
        return self.settings.full_atari.checkpoints[game]

    def grid(self, world: GridName, immovable: bool) -> Dataset:
        settings, grids = self.settings, self.settings.grids
        name = f"{world}_immovable" if immovable else world
        splits = {}
        for split, episodes in grids.episodes:
            job = GridSpec(
                dataset=name,
                split=split,
                episodes=episodes,
                steps=getattr(grids.steps, split),
                seed=grids.seed,
                world=world,
                immovable=immovable,
            )
            splits[split] = self._add(job)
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
        length = data.warmup.get(game, self._rules(game).warmup[0]) + 1
        rules = self._rules(game).model_copy(
            update={"warmup": (length, length + 1), "discard": "nothing"}
        )
        sizes = dict(data.episodes) | {"test": test_episodes or data.episodes.test}
        splits = {}
        for split, episodes in sizes.items():
            job = ShortAtariSpec(
                dataset=game,
                split=split,
                episodes=episodes,
                steps=data.steps,
                seed=data.seed,
                game=game,
                rules=rules,
            )
            splits[split] = self._add(job)
        return replace(
            self.plain(game, splits),
            network=data.network.applied_to(settings.network),
            training=data.training.applied_to(settings.training),
            horizons=tuple(range(1, max(HORIZONS) + 1)),  # Figure 3 draws every step
        )

    def full_atari(self, game: str) -> Dataset:
        data = self.settings.full_atari
        policy, agent = self._policy(game)
        splits: dict[str, str] = {}
        for split, episodes in data.episodes:
            job = FullAtariSpec(
                dataset=f"{game}_full",
                split=split,
                episodes=episodes,
                steps=data.steps,
                seed=data.seed,
                game=game,
                rules=self._rules(game),
                shard_size=data.shard_size,
                policy=policy,
                epsilon=1.0 if policy == "random" else data.epsilon,
                agent=agent,
                earlier=tuple(splits.values()),
            )
            splits[split] = self._add(job)
        return replace(self.plain(f"{game}_full", splits), forgive_duplicates=True, policy=policy)

    def _own(self, name: str) -> Dataset:
        """With the sizes and the model of full Atari."""
        settings, own, data = self.settings, self.settings.datasets[name], self.settings.full_atari
        if own.images:
            raise ContrastlabError(f"{name} is a folder of images, and a world model needs actions")
        splits = {}
        for split, file, fewest in [("train", None, 2), ("test", own.test, settings.ranking.pool)]:
            job: SplitSpec
            told: dict[str, Any] = {"dataset": name, "split": split, "steps": data.steps}
            if own.gym:
                world, count = GymWorld.of(own.gym, own.options), getattr(data.episodes, split)
                job = GymSpec(
                    **told, episodes=count, seed=data.seed, world=world, warmup=own.warmup
                )
            else:
                found = UserFile.at(file or own.file)
                job = ImportSpec(
                    **told, episodes=0, seed=0, file=found, shared=not own.test, fewest=fewest
                )
            splits[split] = self._add(job)
        return self.plain(name, splits)

    def plain(self, name: str, splits: dict[str, str]) -> Dataset:
        """With the top-level settings of the network, the training and the ranking."""
        settings = self.settings
        return Dataset(
            name,
            splits,
            extractor="medium",
            slot_size=settings.cswm.slot_size,
            network=settings.network,
            training=settings.training,
            pool=settings.ranking.pool,
            forgive_duplicates=False,
        )

    def _rules(self, game: str) -> Game:
        return self.settings.full_atari.games.get(game, self.settings.full_atari.other_games)

    def _add(self, job: SplitSpec) -> str:
        name = named(f"{job.dataset}-{job.split}", job.step, job)
        self.splits[name] = job
        return name

    def _policy(self, game: str) -> tuple[Policy, str | None]:
        data = self.settings.full_atari
        if game in data.checkpoints:
            return "checkpoint", hashlib.sha256(self.checkpoint(game).read_bytes()).hexdigest()
        if data.policy == "random":
            return "random", None
        job = AgentSpec(game=game, frame_skip=self._rules(game).frame_skip, a3c=self.settings.a3c)
        name = named(game, "train_agent", job)
        self.agents[name] = job
        return "a3c", name
