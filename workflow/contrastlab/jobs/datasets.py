"""Plans the data sets of world models, and says which network and ranking go with each."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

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
    settings, grids = plan.settings, plan.settings.grids
    name, splits = f"{world}_immovable" if immovable else world, {}
    for split, episodes in [*grids.episodes, ("validation", settings.ranking.pool)]:
        spec = GridSpec(
            dataset=name,
            split=split,
            episodes=episodes,
            steps=grids.steps.train if split == "train" else grids.steps.test,
            seed=grids.seed,
            world=world,
            immovable=immovable,
        )
        splits[split] = add_episodes(plan, f"{name}-{split}", spec)
    overrides = grids.shapes if world == "shapes" else grids.cubes
    return replace(
        default_dataset(settings, name, splits),
        objects=GRID_OBJECTS,
        extractor="small" if world == "shapes" else "large",
        slot_size=grids.slot_size,
        network=overrides.network.applied_to(settings.network),
        training=overrides.training.applied_to(settings.training),
        pool=grids.episodes.test,
        forgive_duplicates=True,
    )


def three_bodies_dataset(plan: Plan) -> Dataset:
    settings, data, splits = plan.settings, plan.settings.three_bodies, {}
    for split, episodes in [*data.episodes, ("validation", settings.ranking.pool)]:
        spec = ThreeBodiesSpec(
            dataset=THREE_BODIES,
            split=split,
            episodes=episodes,
            steps=max(HORIZONS),
            seed=data.seed,
            gravity=data.gravity,
        )
        splits[split] = add_episodes(plan, f"{THREE_BODIES}-{split}", spec)
    return replace(
        default_dataset(settings, THREE_BODIES, splits),
        network=data.network.applied_to(settings.network),
        training=data.training.applied_to(settings.training),
        pool=data.episodes.test,
    )


def short_atari_dataset(plan: Plan, game: str, test_episodes: int | None = None) -> Dataset:
    settings, data, rules = plan.settings, plan.settings.short_atari, _game_settings(plan, game)
    warmup = data.warmup.get(game, rules.warmup[0]) + 1
    rules = rules.model_copy(update={"warmup": (warmup, warmup + 1), "discard": "nothing"})
    splits = {}
    for split, episodes in (
        dict(data.episodes) | {"test": test_episodes or data.episodes.test}
    ).items():
        spec = ShortAtariSpec(
            dataset=game,
            split=split,
            episodes=episodes,
            steps=data.steps,
            seed=data.seed,
            game=game,
            rules=rules,
        )
        splits[split] = add_episodes(plan, f"{game}-{split}", spec)
    return replace(
        default_dataset(settings, game, splits),
        network=data.network.applied_to(settings.network),
        training=data.training.applied_to(settings.training),
        horizons=tuple(range(1, max(settings.ranking.horizons) + 1)),  # Figure 3 draws every step
    )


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
    return replace(
        default_dataset(plan.settings, name, splits),
        network=data.network.applied_to(plan.settings.network),
        training=data.training.applied_to(plan.settings.training),
        forgive_duplicates=True,
        policy=policy,
    )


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
