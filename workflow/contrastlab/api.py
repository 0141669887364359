"""The functions that `import contrastlab` gives. They need no Snakemake, and write no results/.

`**settings` are those of docs/settings.md, such as `preset="smoke"` or `training={"epochs": 5}`.
"""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.methods import (
    BASELINES,
    WORLD_MODEL_NAMES,
    Recipe,
    custom_recipe,
    encoder_method_name,
    recipe_of,
)
from contrastlab.config.schema import Settings
from contrastlab.config.sections import HORIZONS, suggest
from contrastlab.config.sources import normalize_game_names
from contrastlab.data import writer
from contrastlab.data.atari.full import collect_parts, load_policy
from contrastlab.data.collect import collect_episodes
from contrastlab.data.episodes import Episodes, concatenate
from contrastlab.data.other_formats import read_any_parts
from contrastlab.data.pixels import to_50x50, to_grey_screen
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.encoding import encode_episodes
from contrastlab.evaluation.ranking import score_model
from contrastlab.jobs.datasets import Dataset, dataset_by_name, default_dataset
from contrastlab.jobs.encoders import SPLIT_PERCENTS, encoder_spec, frame_source, frames_spec
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP, FullAtariSpec
from contrastlab.jobs.world_models import world_model_spec
from contrastlab.methods.cswm.model_file import load_model, save_model
from contrastlab.methods.cswm.negatives import Sampler
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.methods.encoder import Frames, fit_encoder
from contrastlab.methods.infomax.network import Encoder, load_encoder, save_encoder
from contrastlab.methods.infomax.views import ViewBuilder
from contrastlab.methods.world_model import fit_world_model, transitions_of
from contrastlab.training.device import CPU, choose_device

Model = WorldModel | Encoder
PathName = str | PathLike[str]


def collect(dataset: str, split: str = "train", **settings: Any) -> Episodes:
    """Returns the episodes that the workflow collects.

    The splits for encoders are `pretraining` and `probing`.
    """
    plan = Plan(_settings(settings))
    if split in SPLIT_PERCENTS:
        source = frame_source(plan.settings, dataset)
        return concatenate(
            collect_episodes(
                frames_spec(plan.settings, source, DEFAULT_FRAME_SKIP, cast(Any, split))
            )
        )
    splits = dataset_by_name(plan, dataset).splits
    if split not in splits:
        raise ContrastlabError(
            f"{dataset} has no split {split}; {suggest(split, [*splits, *SPLIT_PERCENTS])}"
        )
    spec = plan.graph.specs[splits[split]]
    return (
        _full_atari(spec, plan)
        if isinstance(spec, FullAtariSpec)
        else concatenate(collect_episodes(spec))
    )


def read_episodes(path: PathName) -> Episodes:
    """Reads contrastlab's format, the C-SWM authors' layout or a .npz."""
    return concatenate(read_any_parts(Path(path), 100))


def write_episodes(path: PathName, episodes: Episodes) -> None:
    writer.write_episodes(Path(path), [episodes])


def train(
    episodes: Episodes,
    method: str | Sampler = "cswm",
    *,
    slots: int = 3,
    seed: int = 0,
    **settings: Any,
) -> WorldModel:
    """Trains a world model. `method` is the name of a built-in method, or a sampler."""
    if not callable(method) and method not in WORLD_MODEL_NAMES:
        fix = suggest(str(method), [*WORLD_MODEL_NAMES])
        raise ContrastlabError(f"unknown method {method!r}, which is not a function either; {fix}")
    chosen, episodes = _settings(settings | {"slots": slots}), _resized(episodes)
    if len(episodes) < 2 or episodes.steps < 2:
        raise ContrastlabError("training needs at least 2 episodes, of at least 2 actions")
    name, options = (method, {}) if isinstance(method, str) else ("cswm_own", {"sampler": method})
    dataset = _dataset(episodes, chosen)
    spec = world_model_spec(chosen, dataset, name, dataset.slots_for(name, slots))
    model, _ = fit_world_model(
        spec, transitions_of(spec, episodes, _device(chosen)), seed, **options
    )
    return model.to(CPU)


def pretrain(
    episodes: Episodes,
    method: str | ViewBuilder = "bvsdim_gl_ll_0.80",
    *,
    seed: int = 0,
    **settings: Any,
) -> Encoder:
    """Trains an encoder without labels. The last fifth of the episodes is for validation."""
    chosen, spans = _settings(settings), episodes.spans()
    recipe = _recipe(method) if isinstance(method, str) else custom_recipe(local_local=True)
    spec = encoder_spec(chosen, recipe)
    if not (border := len(spans) * SPLIT_PERCENTS["pretraining"]["train"] // 100):
        raise ContrastlabError("pretraining needs at least 2 episodes")
    data = Frames(_grey(episodes.frames), spans[:border], spans[border:], _device(chosen))
    options = {} if isinstance(method, str) else {"builder": method}
    return fit_encoder(spec, data, seed, **options)[0].to(CPU)


def save_run(folder: PathName, model: Model) -> None:
    """Its weights, as `load_run` and `contrastlab rank` read them."""
    if isinstance(model, Encoder):
        save_encoder(Path(folder, "encoder.pt"), model)
    else:
        save_model(Path(folder, "model.pt"), model)


def load_run(path: PathName) -> Model:
    """Loads a model from a seed's folder or a file of weights, which may be the C-SWM authors'."""
    found = Path(path)
    if found.is_dir():
        weights = [found / name for name in ("model.pt", "encoder.pt") if (found / name).exists()]
        if not weights:
            raise ContrastlabError(f"{found} has no model.pt or encoder.pt: name a seed's folder")
        found = weights[0]
    return load_encoder(found) if found.name == "encoder.pt" else load_model(found)


def encode(model: Model, frames: Episodes | NDArray[np.uint8]) -> NDArray[np.float32]:
    """Returns codes of episodes, or of uint8 (count, channels, height, width) frames of any size.

    A world model gives (episodes, steps + 1, slots, size), or (count, slots, size). An encoder
    gives (frames, 256).
    """
    pixels = frames.frames if isinstance(frames, Episodes) else np.asarray(frames)
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or not len(pixels) or pixels.shape[1] > 12:
        raise ContrastlabError(
            f"frames must be uint8, as (count, channels, height, width); got {pixels.dtype} "
            f"{pixels.shape}"
        )
    if isinstance(model, Encoder):
        return model.encode(_grey(pixels)).cpu().numpy()
    ones = np.ones(len(pixels), np.int64)
    episodes = frames if isinstance(frames, Episodes) else Episodes(pixels, -ones, None, ones, 1)
    if (given := episodes.observation_shape[0]) != (wanted := model.architecture.input_channels):
        raise ContrastlabError(
            f"the model takes observations of {wanted} channels, and these have {given}: on Atari "
            "an observation is two frames, joined by channel"
        )
    codes = encode_episodes(model, _resized(episodes)).cpu().numpy()
    return codes if isinstance(frames, Episodes) else codes[:, 0]


def rank(
    model: Model,
    episodes: Episodes,
    *,
    pool: int | None = None,
    forgive_duplicates: bool | None = None,
) -> pd.DataFrame:
    """Returns a row for each score of docs/formats.md, by default as the data set's table ranks."""
    if not isinstance(model, WorldModel):
        raise ContrastlabError(
            f"only a world model can be ranked, and this is {type(model).__name__}"
        )
    data = _dataset(episodes, _settings({"preset": "paper"}))
    forgive = data.forgive_duplicates if forgive_duplicates is None else forgive_duplicates
    horizons = [steps for steps in HORIZONS if steps <= max(episodes.steps, 1)]
    size = min(data.pool, len(episodes)) if pool is None else pool
    return pd.DataFrame(score_model(model, [_resized(episodes)], horizons, size, forgive))


def _settings(given: dict[str, Any]) -> Settings:
    return load_settings(PROJECT, normalize_game_names(given)).settings


def _device(settings: Settings) -> torch.device:
    """Threads are left as the caller has set them."""
    return (
        CPU if settings.device == "cpu" else choose_device(settings.device, torch.get_num_threads())
    )


def _dataset(episodes: Episodes, settings: Settings) -> Dataset:
    """Returns the network and training settings of a built-in data set, or the defaults."""
    if "rules" in episodes.about or "immovable" in episodes.about:
        return dataset_by_name(Plan(settings), episodes.about["dataset"])
    return default_dataset(settings, "custom", {"train": ""})


def _recipe(method: str) -> Recipe:
    try:
        if (name := encoder_method_name(method)) in BASELINES:
            raise ValueError("it is a baseline, and is not pretrained")
    except ValueError as error:
        raise ContrastlabError(f"{method}: {error}") from error
    return recipe_of(name)


def _full_atari(spec: FullAtariSpec, plan: Plan) -> Episodes:
    """Collects a split after the earlier ones, whose starting states it must avoid."""
    if spec.policy == "a3c":
        raise ContrastlabError(
            "only the workflow trains an agent: give full_atari={'policy': 'random'}, or "
            f"full_atari={{'checkpoints': {{'{spec.game}': PATH}}}}, which may be an agent.pt"
        )
    checkpoint, avoid = plan.settings.full_atari.checkpoints.get(spec.game), set[bytes]()
    policy = load_policy(checkpoint, spec) if checkpoint else None
    for split in (*(plan.graph.specs[name] for name in spec.earlier), spec):
        shards = (collect_parts(split, shard, policy, avoid) for shard in split.shards)
        episodes = concatenate(part for shard in shards for part in shard)
        avoid = avoid | {state.tobytes() for state in cast(Iterable[Any], episodes.first_states())}
    return episodes


def _resized(episodes: Episodes) -> Episodes:
    if episodes.frames.shape[2:] == to_50x50(episodes.frames[0]).shape[1:]:
        return episodes
    return replace(episodes, frames=np.stack(list(map(to_50x50, episodes.frames))))


def _grey(frames: NDArray[np.uint8]) -> torch.Tensor:
    fits = frames.shape[1:] == to_grey_screen(frames[0]).shape
    return torch.from_numpy(
        np.ascontiguousarray(frames) if fits else np.stack([*map(to_grey_screen, frames)])
    )
