"""Plans the data of encoders: frames to pretrain on and to probe, and their splits."""

from collections.abc import Sequence
from typing import Any

from contrastlab.config.custom import GymSource
from contrastlab.config.games import emulated_games, ram_variables, unknown_dataset_message
from contrastlab.config.schema import Settings
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset
from contrastlab.jobs.episodes import add_episodes, data_mb, episodes_path
from contrastlab.jobs.graph import Job, Plan
from contrastlab.jobs.specs import (
    DEFAULT_FRAME_SKIP,
    FramesSpec,
    GymFramesSpec,
    ImportedFramesSpec,
    Purpose,
    SplittingSpec,
    ViewSampleSpec,
)

SPLIT_PERCENTS = {
    "pretraining": {"train": 80, "validation": 20},
    "probing": {"train": 70, "validation": 10, "test": 20},
}
SPLITTING_MB = 500


def frames_dataset(
    plan: Plan, given: str, skip: int = DEFAULT_FRAME_SKIP, native: bool = False
) -> Dataset:
    """Returns a game or a user's data, for encoders. Its `test` split is for the probes."""
    settings, source = plan.settings, frame_source(plan.settings, given)
    label = source if source in settings.entries else f"{source}_skip{skip}"
    purposes: tuple[Purpose, ...] = "pretraining", "probing"
    pretraining, probing = (
        add_episodes(plan, f"{label}-{purpose}", frames_spec(plan, source, purpose, skip, native))
        for purpose in purposes
    )
    # Random play in a small environment meets every frame, as it does in the papers' games.
    is_file = isinstance(plan.graph.specs[probing], ImportedFramesSpec)
    splits = {
        "train": _add_splits(plan, pretraining, skip),
        "test": _add_splits(plan, probing, skip, pretraining if is_file else None),
    }
    return encoder_dataset(settings, source, splits, frame_skip=skip, folder_label=label)


def encoder_dataset(settings: Settings, name: str, splits: dict[str, str], **rest: Any) -> Dataset:
    return Dataset(name, splits, settings.bvsdim.network, settings.bvsdim.training, **rest)


def frame_source(settings: Settings, given: str) -> str:
    """Returns the standard name of a custom data set, or of any game."""
    known = [*settings.entries, *emulated_games()]
    if (name := given if given in settings.entries else game_name(given)) not in known:
        raise ContrastlabError(unknown_dataset_message(given, known))
    return name


def frames_spec(
    plan: Plan, source: str, purpose: Purpose, skip: int = DEFAULT_FRAME_SKIP, native: bool = False
) -> FramesSpec:
    data, custom = plan.settings.bvsdim.data, plan.settings.entries.get(source)
    common: dict[str, Any] = {"game": source, "purpose": purpose, "seed": data.seed}
    common["size"] = (getattr(custom, "size", None) or "native") if native else None
    steps = getattr(custom, f"{purpose}_frames", None) or getattr(data.steps, purpose)
    if custom is None:
        return FramesSpec(**common, frame_skip=skip, steps=steps, emulators=data.emulators)
    common |= {"frame_skip": 1, "emulators": 1}
    if custom.gym:
        return GymFramesSpec(**common, steps=steps, world=GymSource.of(custom.gym, custom.options))
    return ImportedFramesSpec(
        **common,
        steps=0,
        file=plan.graph.user_file(custom.file),
        reading=plan.graph.reading_of(custom, custom.file),
        own_split=plan.graph.may_be_split(custom.file),
        test=plan.graph.user_file(custom.test) if custom.test and purpose == "probing" else None,
    )


def split_files(plan: Plan, splits: str) -> dict[str, str]:
    """Returns the files of the episodes and of their splits."""
    data = plan.graph.specs[splits].data
    return {"episodes": episodes_path(data), "splits": f"results/data/{data}/{splits}.json"}


def add_view_sample(plan: Plan, game: str, methods: Sequence[str]) -> str:
    """Adds a job that samples each method's views, and returns its output."""
    splits = frames_dataset(plan, game).splits["train"]
    spec, inputs = (
        ViewSampleSpec(game=game, splits=splits, methods=methods),
        split_files(plan, splits),
    )
    name = plan.graph.name("views", "sample_views", spec)
    output, memory = f"{inputs['splits'].rpartition('/')[0]}/{name}.npz", data_mb(plan, splits)
    plan.graph.add(Job("sample_views", "sample_views", output, spec, inputs, memory_mb=memory))
    return output


def _add_splits(plan: Plan, data: str, skip: int, pretrained_on: str | None = None) -> str:
    settings, frames = plan.settings.bvsdim, plan.graph.specs[data]
    is_game, probing = type(frames) is FramesSpec, frames.purpose == "probing"
    key, section = (
        ("data", settings.data)
        if skip == DEFAULT_FRAME_SKIP
        else ("table1.frameskip", settings.table1.frameskip)
    )
    spec = SplittingSpec(
        data=data,
        percents=SPLIT_PERCENTS[frames.purpose],
        min_frames=section.min_frames if is_game else 1,
        seed=settings.data.seed,
        variables=ram_variables(frames.game) if probing and is_game else (),
        min_entropy=settings.data.min_entropy if probing else None,
    )
    name = plan.graph.name("splits", "divide", spec)
    inputs, options = split_files(plan, name), {"setting": f"bvsdim.{key}.min_frames"}
    output = inputs.pop("splits")
    inputs |= {"pretraining": episodes_path(pretrained_on)} if pretrained_on else {}
    plan.graph.add(Job("split", "divide", output, spec, inputs, options, memory_mb=SPLITTING_MB))
    return name
