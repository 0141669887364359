"""Collects, reads and writes episodes, and names their true states."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import pandas as pd

from contrastlab.api.inputs import PathName, settings_of
from contrastlab.config.datasets import Reading
from contrastlab.config.games import (
    Variable,
    emulated_games,
    grid_variables,
    labelled_games,
    ram_variables,
    unknown_dataset_message,
)
from contrastlab.config.load import validated
from contrastlab.config.sections import HORIZONS, suggest
from contrastlab.config.sources import normalized
from contrastlab.config.values import game_name
from contrastlab.data import writer
from contrastlab.data.atari.full import collect_parts, load_policy
from contrastlab.data.collect import collect_episodes
from contrastlab.data.copies import without_copies
from contrastlab.data.episodes import Episodes, concatenate
from contrastlab.data.reader import check_size
from contrastlab.data.sources import minari_datasets, open_source
from contrastlab.data.splits import whole_state
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import dataset_by_name
from contrastlab.jobs.frames import SPLIT_PERCENTS, frame_source, frames_spec
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.specs import FullAtariSpec
from contrastlab.progress import log

RAM_BYTES = 128


def collect(
    dataset: str, split: str = "train", *, native_frames: bool = False, **settings: Any
) -> Episodes:
    """Returns a split of a data set, exactly as the workflow collects it.

    A world model's splits are `train`, `validation` and `test`. An encoder's are `pretraining` and
    `probing`. Full Atari needs `policy: random` or an agent's checkpoint. Its validation and test
    episodes must not start where an earlier split's do, so asking for them collects the earlier
    splits too. The test split of your own data comes without copies of training episodes.

    With `native_frames`, your own data keeps its size and colour, and a game's frames for an
    encoder their colour.
    """
    plan = Plan(settings_of(settings))
    if split in SPLIT_PERCENTS:
        source = frame_source(plan.settings, dataset)
        frames = frames_spec(plan, source, cast(Any, split), native=native_frames)
        return concatenate(collect_episodes(frames))
    splits = (data := dataset_by_name(plan, dataset, native_frames)).splits
    if split not in splits:
        raise ContrastlabError(
            f"{dataset} has no split {split}; {suggest(split, [*splits, *SPLIT_PERCENTS])}"
        )
    spec = plan.graph.specs[splits[split]]
    if isinstance(spec, FullAtariSpec):
        return _full_atari(spec, plan)
    parts = collect_episodes(spec)
    if split == "test" and dataset in plan.settings.entries:
        train = collect_episodes(plan.graph.specs[splits["train"]])
        parts = without_copies(parts, train, data.pool, max(*data.horizons, *HORIZONS))
    return concatenate(parts)


def read_episodes(path: PathName, **reading: Any) -> Episodes:
    """Reads one of our files, or any file or folder that a `datasets` entry can name, into memory.

    `reading` may have that entry's other keys, such as `layout` and `action_timing`. If you have
    split the data, `train` and `pretrain` use only its training part, and scores its test part.
    """
    given = validated(Reading, normalized(reading))
    source = open_source(Path(path).expanduser(), given)
    for note in source.notes:
        log.warning("%s: %s", path, note)
    check_size(sum(source.lengths) * next(source.episodes()).frames[0].nbytes / 1e9)
    return concatenate(one.with_channels(given.encoder_channels) for one in source.episodes())


def write_episodes(path: PathName, episodes: Episodes) -> None:
    """Writes episodes in our HDF5 format."""
    writer.write_episodes(Path(path), [episodes])


def write_minari(name: str, episodes: Episodes) -> Path:
    """Writes a Minari data set without loss, and returns its folder.

    `name` is an id such as `mine/walks-v0`.
    """
    return minari_datasets.write_minari(name, episodes)


def labels(episodes: Episodes, game: str | None = None) -> pd.DataFrame:
    """Returns the true state at each frame, with a column for each variable, such as `ball_x`.

    The index is `episode` and `frame`. An observation of two frames has the state of the later one.
    Name the `game` only if the RAM came from another program.
    """
    variables = variables_of(episodes, game)
    assert episodes.states is not None
    places = [(n, frame) for n, length in enumerate(episodes.lengths) for frame in range(length)]
    index = pd.MultiIndex.from_tuples(places, names=["episode", "frame"])
    return pd.DataFrame({one.name: episodes.states[:, one.address] for one in variables}, index)


def variables_of(episodes: Episodes, game: str | None) -> tuple[Variable, ...]:
    if episodes.states is None:
        raise ContrastlabError("these episodes have no true states, so they have no labels")
    about, size = episodes.about, episodes.states.shape[1]
    if game is not None:
        if (game := game_name(game)) not in (known := [*labelled_games(), *emulated_games()]):
            raise ContrastlabError(unknown_dataset_message(game, known))
        if size != RAM_BYTES:
            raise ContrastlabError(f"a game's state has {RAM_BYTES} bytes, and these have {size}")
        return ram_variables(game)
    if size == RAM_BYTES and about.get("game") in (*labelled_games(), *emulated_games()):
        return ram_variables(about["game"])
    return grid_variables() if "immovable" in about else whole_state(about.get("variables"), size)


def _full_atari(spec: FullAtariSpec, plan: Plan) -> Episodes:
    """Collects a split after the earlier ones, whose starting states it must avoid."""
    checkpoint, avoid = plan.settings.full_atari.checkpoints.get(spec.game), set[bytes]()
    if spec.policy != "random" and not checkpoint:
        raise ContrastlabError(
            "only the workflow trains or fetches an agent: give full_atari={'policy': 'random'}, "
            f"or full_atari={{'checkpoints': {{'{spec.game}': PATH}}}}"
        )
    policy = load_policy(checkpoint, spec) if checkpoint else None
    for split in (*(plan.graph.specs[name] for name in spec.earlier), spec):
        shards = (collect_parts(split, shard, policy, avoid) for shard in split.shards)
        episodes = concatenate(part for shard in shards for part in shard)
        avoid = avoid | {state.tobytes() for state in cast(Iterable[Any], episodes.first_states())}
    return episodes
