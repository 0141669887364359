"""Plans the data sets of world models, and says which network and ranking go with each."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

from contrastlab.config.custom import GymSource
from contrastlab.config.games import emulated_games, screen_rows, unknown_dataset_message
from contrastlab.config.schema import Settings
from contrastlab.config.sections import (
    GRID_OBJECTS,
    HORIZONS,
    MAX_DATA_GB,
    SCREEN_ROWS,
    ExtractorName,
    GameSettings,
    GridName,
    Network,
    Training,
)
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import Job, Plan
from contrastlab.jobs.specs import (
    AgentSpec,
    FramesSpec,
    FullAtariSpec,
    GridSpec,
    GymSpec,
    ImportSpec,
    Policy,
    ShortAtariSpec,
    SplitSpec,
    ThreeBodiesSpec,
)

MAX_SHARDS = 2000
THREE_BODIES = "three_bodies"


@dataclass(frozen=True)
class Dataset:
    name: str
    splits: dict[str, str]
    """The result name of train, test and, except for a user's own data, validation."""
    extractor: ExtractorName
    slot_size: int
    network: Network
    training: Training
    pool: int
    forgive_duplicates: bool
    horizons: tuple[int, ...] = HORIZONS
    policy: Policy | None = None

    def slots_for(self, method: str, wanted: int) -> int:
        if method == "world_model_ae":
            if self.extractor != "medium":
                raise ContrastlabError("the AE has one slot, and a grid world needs one per object")
            return 1
        return wanted if self.extractor == "medium" else GRID_OBJECTS


def episodes_path(name: str) -> str:
    return f"results/data/{name}/episodes.h5"


def data_mb(spec: SplitSpec | FramesSpec) -> int:
    """Returns the size of its frames in memory."""
    if isinstance(spec, SplitSpec):
        return spec.episodes * (spec.steps + 2) * 3 * 50 * 50 // 10**6
    return spec.steps * 210 * 160 // 10**6


def dataset_by_name(plan: Plan, given: str) -> Dataset:
    """Returns a custom data set, or a built-in one by its name in a table."""
    if given in plan.settings.datasets:
        return _custom_dataset(plan, given)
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
    raise ContrastlabError(unknown_dataset_message(given, [*plan.settings.datasets, *known]))


def default_dataset(settings: Settings, name: str, splits: dict[str, str]) -> Dataset:
    """Returns a data set with the top-level settings of the network, training and ranking."""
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
    return Dataset(
        name,
        splits,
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
        horizons=tuple(range(1, max(HORIZONS) + 1)),  # Figure 3 draws every step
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


def _custom_dataset(plan: Plan, name: str) -> Dataset:
    """Plans a user's data set, with the episode counts of full Atari."""
    settings, source, data = plan.settings, plan.settings.datasets[name], plan.settings.full_atari
    if source.images:
        raise ContrastlabError(f"{name} is a folder of images, and a world model needs episodes")
    splits = {}
    for split, file, fewest in [("train", None, 2), ("test", source.test, settings.ranking.pool)]:
        spec: SplitSpec
        common: dict[str, Any] = {"dataset": name, "split": split, "steps": data.steps}
        if source.gym:
            world, count = GymSource.of(source.gym, source.options), getattr(data.episodes, split)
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
            )
        splits[split] = add_episodes(plan, f"{name}-{split}", spec)
    return default_dataset(settings, name, splits)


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
    spec = AgentSpec(game=game, frame_skip=_game_settings(plan, game).frame_skip, a3c=a3c)
    name = plan.graph.name(game, "train_agent", spec)
    output = f"results/agents/{name}/agent.pt"
    job = Job("train_agent", "train_agent", output, spec, memory_mb=300 * a3c.workers)
    add_training_and_plot(plan, job, "plot_agent", "curve", title=name)
    return "a3c", name


def add_training_and_plot(plan: Plan, job: Job, rule: str, stem: str, title: str) -> None:
    """Adds a training job, and the job that draws its <stem>.csv as <stem>.png."""
    folder = job.output.rpartition("/")[0]
    picture, options = f"{folder}/{stem}.png", {"curve": f"{folder}/{stem}.csv", "title": title}
    plan.graph.add(replace(job, diagnostic=picture))
    plot = Job(rule, rule, picture, options=options, after=[job.output], rebuilt=[picture])
    plan.graph.add(plot)


def add_episodes(plan: Plan, label: str, spec: SplitSpec | FramesSpec) -> str:
    """Adds the jobs that collect and describe some episodes, and returns their name."""
    name = plan.graph.name(label, spec.step, spec)
    folder, output = f"results/data/{name}", episodes_path(name)
    if output in plan.graph.jobs:
        return name
    _check_size(spec)
    if isinstance(spec, FullAtariSpec):
        shards = _add_shards(plan, folder, spec)
        job = Job("merge", "merge", output, inputs={"shards": shards})
    else:
        memory = 1000 if isinstance(spec, FramesSpec) else 0
        job = Job("collect", spec.step, output, spec, memory_mb=memory)
    sheet = f"{folder}/sheet.png"
    inputs, options = {"episodes": output}, {"title": label.replace("-", ", ")}
    plan.graph.add(replace(job, diagnostic=sheet))
    made = [sheet, f"{folder}/summary.json"]
    plan.graph.add(Job("describe", "describe", sheet, None, inputs, options, rebuilt=made))
    return name


def _add_shards(plan: Plan, folder: str, spec: FullAtariSpec) -> list[str]:
    inputs: dict[str, Any] = {"earlier": list(map(episodes_path, spec.earlier))}
    given = {}
    if spec.policy == "a3c":
        inputs["agent"] = f"results/agents/{spec.agent}/agent.pt"
    elif spec.policy == "checkpoint":
        given["agent"] = plan.settings.full_atari.checkpoints[spec.game].resolve()
    paths = [f"{folder}/shards/{number}.h5" for number in range(len(spec.shards))]
    for number, path in enumerate(paths):
        options = {"shard": number, **given}
        plan.graph.add(Job("collect_shard", "collect", path, spec, inputs, options))
    return paths


def _check_size(spec: SplitSpec | FramesSpec) -> None:
    if isinstance(spec, SplitSpec):
        name, keys = f"the {spec.split} split of {spec.dataset}", "its episodes or steps"
    else:
        name, keys = f"the {spec.purpose} frames of {spec.game}", "bvsdim.data.steps"
    if data_mb(spec) > MAX_DATA_GB * 1000:
        raise ContrastlabError(
            f"{name} would fill {data_mb(spec) // 1000:,} GB, and the limit is {MAX_DATA_GB}: "
            f"lower {keys}"
        )
    if isinstance(spec, FullAtariSpec) and spec.episodes > MAX_SHARDS * spec.shard_size:
        raise ContrastlabError(
            f"{name} would have more than {MAX_SHARDS:,} shards: raise full_atari.shard_size"
        )
