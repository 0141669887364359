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

from contrastlab.config.experiments import WORLD_MODELS
from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.methods import BASELINES, Recipe, method_name, recipe
from contrastlab.config.schema import Settings
from contrastlab.config.sections import HORIZONS, Method, suggest
from contrastlab.config.sources import normalize_game_names
from contrastlab.cswm.autoencoder import train_autoencoder
from contrastlab.cswm.contrastive import train_cswm
from contrastlab.cswm.encoding import encode_episodes
from contrastlab.cswm.observations import training_observations
from contrastlab.data import writer
from contrastlab.data.atari import full as full_atari
from contrastlab.data.atari.agent import load_agent
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.collect import collect_episodes
from contrastlab.data.episodes import Episodes, concatenate
from contrastlab.data.other_formats import read_any_parts
from contrastlab.data.pixels import to_50x50, to_grey_screen
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.ranking import score_model
from contrastlab.infomax import pretraining
from contrastlab.methods.cswm.model_file import load_model, save_model
from contrastlab.methods.cswm.negatives import Sampler
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.methods.infomax.encoder import Encoder, load_encoder, save_encoder
from contrastlab.methods.infomax.views import Builder
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP, EncoderSpec
from contrastlab.settings.bvsdim.plan import PERCENTS
from contrastlab.settings.bvsdim.plan import Plan as InfoMaxPlan
from contrastlab.settings.datasets import Dataset, Datasets
from contrastlab.settings.jobs import FullAtariSpec
from contrastlab.settings.plan import Plan
from contrastlab.training.device import CPU, choose_device

Model = WorldModel | Encoder
Place = str | PathLike[str]


def collect(dataset: str, split: str = "train", **settings: Any) -> Episodes:
    """The episodes that the workflow collects. BVS-DIM's splits are `pretraining` and `probing`."""
    chosen = _settings(settings)
    if split in PERCENTS:
        plan = InfoMaxPlan(chosen)
        return concatenate(
            collect_episodes(plan.collection(plan.source(dataset), DEFAULT_SKIP, cast(Any, split)))
        )
    data = Datasets(chosen)
    splits = data.by_name(dataset).splits
    if split not in splits:
        raise ContrastlabError(
            f"{dataset} has no split {split}; {suggest(split, [*splits, *PERCENTS])}"
        )
    job = data.splits[splits[split]]
    return (
        _full_atari(job, data)
        if isinstance(job, FullAtariSpec)
        else concatenate(collect_episodes(job))
    )


def read_episodes(path: Place) -> Episodes:
    """From our format, the C-SWM authors' layout or a .npz."""
    return concatenate(read_any_parts(Path(path), 100))


def write_episodes(path: Place, episodes: Episodes) -> None:
    writer.write_episodes(Path(path), [episodes])


def train(
    episodes: Episodes,
    method: str | Sampler = "cswm",
    *,
    slots: int = 3,
    seed: int = 0,
    **settings: Any,
) -> WorldModel:
    """A world model. `method` is one of ours by name, or a sampler."""
    if not callable(method) and method not in WORLD_MODELS:
        fix = suggest(str(method), [*WORLD_MODELS])
        raise ContrastlabError(f"unknown method {method!r}, which is no function either; {fix}")
    plan, episodes = Plan(_settings(settings | {"slots": slots})), _small(episodes)
    kind, sampler = (
        (cast(Method, method), None) if isinstance(method, str) else ("cswm_own", method)
    )
    if len(episodes) < 2 or episodes.steps < 2:
        raise ContrastlabError("training needs at least 2 episodes, of at least 2 actions")
    data, device = _dataset(episodes, plan.data), _device(plan.settings)
    job = plan.model(data, cast(Method, kind), data.slots_for(cast(Method, kind), slots))
    given = job, episodes, training_observations(job, episodes, device), seed, device
    model, _ = train_cswm(*given, sampler) if job.contrast else train_autoencoder(*given)
    return model.to(CPU)


def pretrain(
    episodes: Episodes,
    method: str | Builder = "bvsdim_gl_ll_0.80",
    *,
    seed: int = 0,
    **settings: Any,
) -> Encoder:
    """An encoder of the second paper. The last fifth of the episodes is for validation."""
    chosen, spans = _settings(settings), episodes.spans()
    own, builder = (
        Recipe(views="own", ratio=None, local_local=True),
        None if isinstance(method, str) else method,
    )
    job = EncoderSpec(
        division="",
        recipe=_recipe(method) if isinstance(method, str) else own,
        channels=chosen.bvsdim.network.channels,
        training=chosen.bvsdim.training,
        arithmetic=chosen.arithmetic,
    )
    if not (border := len(spans) * PERCENTS["pretraining"]["train"] // 100):
        raise ContrastlabError("pretraining needs at least 2 episodes")
    fitted, held = (
        pretraining.anchor_pool(job.recipe, s) for s in (spans[:border], spans[border:])
    )
    frames = _grey(episodes.frames)
    return pretraining.pretrain(job, frames, fitted, held, seed, _device(chosen), builder)[0].to(
        CPU
    )


def save_run(folder: Place, model: Model) -> None:
    """Its weights, as `load_run` and `contrastlab rank` read them."""
    if isinstance(model, Encoder):
        save_encoder(Path(folder, "encoder.pt"), model)
    else:
        save_model(Path(folder, "model.pt"), model)


def load_run(path: Place) -> Model:
    """From the folder of a run's seed, or a file of weights, which may be the C-SWM authors'."""
    found = Path(path)
    if found.is_dir():
        weights = [found / name for name in ("model.pt", "encoder.pt") if (found / name).exists()]
        if not weights:
            raise ContrastlabError(f"{found} has no model.pt or encoder.pt: name a seed's folder")
        found = weights[0]
    return load_encoder(found) if found.name == "encoder.pt" else load_model(found)


def encode(model: Model, frames: Episodes | NDArray[np.uint8]) -> NDArray[np.float32]:
    """Codes of episodes, or of uint8 (count, channels, height, width) frames of any size.

    A world model gives (episodes, steps + 1, slots, size), or (count, slots, size). An encoder of
    the second paper gives (frames, 256).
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
    codes = encode_episodes(model, _small(episodes)).cpu().numpy()
    return codes if isinstance(frames, Episodes) else codes[:, 0]


def rank(
    model: Model,
    episodes: Episodes,
    *,
    pool: int | None = None,
    forgive_duplicates: bool | None = None,
) -> pd.DataFrame:
    """A row for each score of docs/formats.md. The defaults are those of the data set's table."""
    if not isinstance(model, WorldModel):
        raise ContrastlabError(
            f"only a world model can be ranked, and this is {type(model).__name__}"
        )
    data = _dataset(episodes, Datasets(_settings({"preset": "paper"})))
    forgive = data.forgive_duplicates if forgive_duplicates is None else forgive_duplicates
    horizons = [steps for steps in HORIZONS if steps <= max(episodes.steps, 1)]
    size = min(data.pool, len(episodes)) if pool is None else pool
    return pd.DataFrame(score_model(model, [_small(episodes)], horizons, size, forgive))


def _settings(given: dict[str, Any]) -> Settings:
    return load_settings(PROJECT, normalize_game_names(given)).settings


def _device(settings: Settings) -> torch.device:
    """Threads are left as the caller has set them."""
    return (
        CPU if settings.device == "cpu" else choose_device(settings.device, torch.get_num_threads())
    )


def _dataset(episodes: Episodes, data: Datasets) -> Dataset:
    """Ours say which they are, and get that one's network and training."""
    about = episodes.about
    if "rules" in about or "immovable" in about:
        return data.by_name(about["dataset"])
    return data.plain("own", {"train": ""})


def _recipe(method: str) -> Recipe:
    try:
        if (name := method_name(method)) in BASELINES:
            raise ValueError("it is a baseline, and is not pretrained")
    except ValueError as error:
        raise ContrastlabError(f"{method}: {error}") from error
    return recipe(name)


def _full_atari(job: FullAtariSpec, data: Datasets) -> Episodes:
    """With its earlier splits, as it must avoid their starts."""
    if job.policy == "a3c":
        raise ContrastlabError(
            "only the workflow trains an agent: give full_atari={'policy': 'random'}, or "
            f"full_atari={{'checkpoints': {{'{job.game}': PATH}}}}, which may be an agent.pt"
        )
    agent, avoid = None, set[bytes]()
    if job.policy == "checkpoint":
        actions = Atari(job.game, job.rules.frame_skip).action_count
        agent = load_agent(data.checkpoint(job.game), actions).greedy
    for split in (*(cast(FullAtariSpec, data.splits[name]) for name in job.earlier), job):
        parts = (full_atari.collect_parts(split, shard, agent, avoid) for shard in split.shards)
        episodes = concatenate(part for shard in parts for part in shard)
        avoid = avoid | {state.tobytes() for state in cast(Iterable[Any], episodes.first_states())}
    return episodes


def _small(episodes: Episodes) -> Episodes:
    if episodes.frames.shape[2:] == to_50x50(episodes.frames[0]).shape[1:]:
        return episodes
    return replace(episodes, frames=np.stack(list(map(to_50x50, episodes.frames))))


def _grey(frames: NDArray[np.uint8]) -> torch.Tensor:
    fits = frames.shape[1:] == to_grey_screen(frames[0]).shape
    return torch.from_numpy(
        np.ascontiguousarray(frames) if fits else np.stack([*map(to_grey_screen, frames)])
    )
