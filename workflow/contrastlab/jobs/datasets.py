"""Plans the data sets of world models, and says which network and ranking go with each."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast, get_args

from contrastlab.config.bvsdim import EarlyStoppingTraining, EncoderNetwork
from contrastlab.config.custom import GymSource
from contrastlab.config.games import (
    PUBLISHED_AGENTS,
    emulated_games,
    screen_rows,
    unknown_dataset_message,
)
from contrastlab.config.schema import Settings
from contrastlab.config.sections import (
    GRID_OBJECTS,
    HORIZONS,
    SCREEN_ROWS,
    ExtractorName,
    GameSettings,
    GridName,
    ModelOverrides,
    Network,
    Training,
)
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.episodes import add_episodes
from contrastlab.jobs.graph import Job, Plan
from contrastlab.jobs.specs import (
    AgentSpec,
    FullAtariSpec,
    GridSpec,
    GymSpec,
    ImportSpec,
    Policy,
    ShortAtariSpec,
    SplitSpec,
    ThreeBodiesSpec,
)

THREE_BODIES = "three_bodies"


@dataclass(frozen=True)
class Dataset:
    name: str
    splits: dict[str, str]
    """The result name of train, test and, except for a user's own data, validation."""
    network: Network | EncoderNetwork
    training: Training | EarlyStoppingTraining

    # For world models.
    slot_size: int = 0
    extractor: ExtractorName = "medium"
    objects: int = 0
    """If an action moves one of so many objects, a model gets a slot for each."""
    pool: int = 0
    horizons: tuple[int, ...] = ()
    forgive_duplicates: bool = False
    policy: Policy | None = None

    # For encoders.
    frame_skip: int | None = None
    folder_label: str = ""

    @property
    def label(self) -> str:
        """The start of its runs' names."""
        return self.folder_label or self.name

    def with_model(self, own: ModelOverrides) -> Self:
        network = own.network.applied_to(self.network)
        return replace(self, network=network, training=own.training.applied_to(self.training))


def dataset_by_name(plan: Plan, given: str, native: bool = False) -> Dataset:
    """Returns a custom data set, or a built-in one by its name in a table.

    `native` keeps the size of a user's frames. The papers' are 50x50 in any case.
    """
    if given in plan.settings.entries:
        return _custom_dataset(plan, given, native)
    if game_name(given) == THREE_BODIES:
        return three_bodies_dataset(plan)
    kind = next((end for end in ("_full", "_immovable") if given.endswith(end)), "")
    world, games = game_name(given.removesuffix(kind)), emulated_games()
    if world in get_args(GridName) and kind != "_full":
        return grid_dataset(plan, cast(GridName, world), immovable=bool(kind))
    if world in games and kind != "_immovable":
        return full_atari_dataset(plan, world) if kind else short_atari_dataset(plan, world)
    known = [f"{grid}{end}" for grid in get_args(GridName) for end in ("", "_immovable")]
    known += [THREE_BODIES, *(f"{game}{end}" for game in games for end in ("", "_full"))]
    raise ContrastlabError(unknown_dataset_message(given, [*plan.settings.entries, *known]))


def default_dataset(settings: Settings, name: str, splits: dict[str, str]) -> Dataset:
    """Returns a data set with the top-level settings of the network, training and ranking."""
    return Dataset(
        name,
        splits,
        slot_size=settings.cswm.slot_size,
        network=settings.network,
        training=settings.training,
        pool=settings.ranking.pool,
        horizons=settings.ranking.horizons,
    )


def grid_dataset(plan: Plan, world: GridName, immovable: bool) -> Dataset:
    grids, name = plan.settings.grids, f"{world}_immovable" if immovable else world
    make = partial(GridSpec, dataset=name, seed=grids.seed, world=world, immovable=immovable)
    specs = (
        make(split=split, episodes=count, steps=getattr(grids.steps, split, grids.steps.test))
        for split, count in [*grids.episodes, ("validation", plan.settings.ranking.pool)]
    )
    return replace(
        _collected(plan, name, specs).with_model(getattr(grids, world)),
        objects=GRID_OBJECTS,
        extractor="small" if world == "shapes" else "large",
        slot_size=grids.slot_size,
        pool=grids.episodes.test,
        forgive_duplicates=True,
    )


def three_bodies_dataset(plan: Plan) -> Dataset:
    data = plan.settings.three_bodies
    make = partial(ThreeBodiesSpec, dataset=THREE_BODIES, seed=data.seed, gravity=data.gravity)
    specs = (
        make(split=split, episodes=count, steps=max(HORIZONS))
        for split, count in [*data.episodes, ("validation", plan.settings.ranking.pool)]
    )
    return replace(_collected(plan, THREE_BODIES, specs).with_model(data), pool=data.episodes.test)


def short_atari_dataset(plan: Plan, game: str, test_episodes: int | None = None) -> Dataset:
    data, rules = plan.settings.short_atari, _game_settings(plan, game)
    warmup = data.warmup.get(game, rules.warmup[0]) + 1
    rules = rules.model_copy(update={"warmup": (warmup, warmup + 1), "discard": "nothing"})
    counts = dict(data.episodes) | {"test": test_episodes or data.episodes.test}
    make = partial(ShortAtariSpec, dataset=game, seed=data.seed, game=game, rules=rules)
    specs = (make(split=split, episodes=n, steps=data.steps) for split, n in counts.items())
    horizons = tuple(range(1, max(plan.settings.ranking.horizons) + 1))  # Figure 3 draws them all
    return replace(_collected(plan, game, specs).with_model(data), horizons=horizons)


def _collected(plan: Plan, name: str, specs: Iterable[SplitSpec]) -> Dataset:
    splits = {one.split: add_episodes(plan, f"{name}-{one.split}", one) for one in specs}
    return default_dataset(plan.settings, name, splits)


def full_atari_dataset(plan: Plan, game: str) -> Dataset:
    data, name = plan.settings.full_atari, f"{game}_full"
    policy, agent = _warmup_policy(plan, game)
    splits: dict[str, str] = {}
    for split, episodes in data.episodes:
        spec = FullAtariSpec(
            dataset=name,
            split=split,
            episodes=episodes,
            steps=data.steps,
            seed=data.seed,
            game=game,
            rules=_game_settings(plan, game),
            shard_size=data.shard_size,
            policy=policy,
            epsilon=1.0 if policy == "random" else data.epsilon,
            agent=agent,
            earlier=tuple(splits.values()),
        )
        splits[split] = add_episodes(plan, f"{name}-{split}", spec)
    whole = default_dataset(plan.settings, name, splits).with_model(data)
    return replace(whole, forgive_duplicates=True, policy=policy)


def _custom_dataset(plan: Plan, name: str, native: bool) -> Dataset:
    """Plans a user's data set. Sizes that its entry leaves open are those of full Atari."""
    settings, source, data = plan.settings, plan.settings.entries[name], plan.settings.full_atari
    if source.images:
        raise ContrastlabError(f"{name} is a folder of images, and a world model needs episodes")
    splits, pool, horizon = {}, source.pool or settings.ranking.pool, max(settings.ranking.horizons)
    common: dict[str, Any] = {"dataset": name, "steps": source.steps or max(data.steps, horizon)}
    common["size"] = (source.size or "native") if native else None
    for split, file, fewest in [("train", None, 2), ("test", source.test, pool)]:
        spec: SplitSpec
        common["split"] = split
        if source.gym:
            world = GymSource.of(source.gym, source.options)
            count = getattr(source, f"{split}_episodes") or getattr(data.episodes, split)
            spec = GymSpec(
                **common, episodes=count, seed=data.seed, world=world, warmup=source.warmup
            )
        else:
            found = plan.graph.user_file(file or source.file)
            other = source.file if file else source.test
            spec = ImportSpec(
                **common,
                episodes=0,
                seed=0,
                file=found,
                shared=not source.test,
                fewest=fewest,
                reading=plan.graph.reading_of(source, file or source.file),
                other=plan.graph.user_file(other) if other else None,
                own_split=plan.graph.may_be_split(file or source.file),
                horizon=horizon,
            )
        splits[split] = add_episodes(plan, f"{name}-{split}", spec)
    return replace(default_dataset(settings, name, splits), pool=pool, objects=source.objects or 0)


def _game_settings(plan: Plan, game: str) -> GameSettings:
    rules = plan.settings.full_atari.games.get(game, plan.settings.full_atari.other_games)
    (first, end), height = rules.rows, screen_rows(game)
    if first >= height:
        raise ContrastlabError(
            f"full_atari.games.{game}.rows starts at {first}, below its screen of {height} rows"
        )
    return rules.model_copy(update={"rows": (first, height)}) if end == SCREEN_ROWS else rules


def _warmup_policy(plan: Plan, game: str) -> tuple[Policy, str | None]:
    """Returns the warm-up policy, and its agent's name or checksum."""
    data, a3c = plan.settings.full_atari, plan.settings.a3c
    if game in data.checkpoints:
        return "checkpoint", hashlib.sha256(data.checkpoints[game].read_bytes()).hexdigest()
    if data.policy == "random":
        return "random", None
    if data.policy == "published":
        if game not in PUBLISHED_AGENTS:
            raise ContrastlabError(
                f"only {' and '.join(PUBLISHED_AGENTS)} have a published agent, and {game} does "
                "not: set full_atari.policy to a3c or random for it"
            )
        return "checkpoint", PUBLISHED_AGENTS[game].sha256
    spec = AgentSpec(game=game, frame_skip=_game_settings(plan, game).frame_skip, a3c=a3c)
    name = plan.graph.name(game, "train_agent", spec)
    output = f"results/agents/{name}/agent.pt"
    job = Job("train_agent", "train_agent", output, spec, memory_mb=300 * a3c.workers)
    plan.add_training(job, "curve.csv", title=name)
    return "a3c", name
