"""Encodes, predicts with, ranks and probes any model.

A model from elsewhere gets observations at their stored size, as floats in [0, 1].
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from contrastlab.api.data import variables_of
from contrastlab.api.inputs import (
    PathName,
    dataset_of,
    device_of,
    fitted,
    require_episodes,
    settings_of,
)
from contrastlab.config.games import emulated_games
from contrastlab.config.sections import HORIZONS, ProbeName, suggest
from contrastlab.data.episodes import Episodes
from contrastlab.data.splits import divide
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.classifiers import probe_task
from contrastlab.evaluation.encoding import SupportsPredict, encode_episodes, roll_out
from contrastlab.evaluation.occlusion import occlusion_maps
from contrastlab.evaluation.outside_models import OutsideModel
from contrastlab.evaluation.probes import features_of, fit_probes, rescaled, score_predictions
from contrastlab.evaluation.ranking import score_model
from contrastlab.interface.model_files import Model
from contrastlab.jobs.frames import SPLIT_PERCENTS
from contrastlab.jobs.specs import SplittingSpec
from contrastlab.networks.encoder import Encoder
from contrastlab.networks.world_model import WorldModel
from contrastlab.report.scores import probe_levels
from contrastlab.storage.scores import Score
from contrastlab.training.batches import check_actions
from contrastlab.training.gpus import keeping_gpu_flags

MAX_DRAWN = 64
Frames = Episodes | NDArray[np.uint8]


def encode(model: Any, frames: Frames) -> NDArray[np.float32]:
    """Returns NumPy codes of episodes, or of uint8 frames (count, channels, height, width).

    A world model gives (episodes, steps + 1, slots, size), or (count, slots, size). An Atari
    observation is two frames, and so has 6 channels. An encoder gives a row for each observation:
    ours has 256 numbers. For our models, frames of another size are resized.
    """
    episodes = _as_episodes(frames)
    if not hasattr(model, "predict"):
        return _features(model, _observations(model, episodes)).numpy()
    codes = encode_episodes(_adapted(model), _fitted(model, episodes)).cpu().numpy()
    return codes if isinstance(frames, Episodes) else codes[:, 0]


def predict(model: Any, codes: ArrayLike, actions: ArrayLike) -> NDArray[np.float32]:
    """Returns the codes that follow `codes` (count, ...) after `actions` (count,).

    Continuous actions are (count, size).
    """
    taken = _as_tensor(actions, "actions")
    check_actions(taken, len(_as_tensor(codes, "codes")))
    return rollout(model, codes, taken[:, None])[:, 1]


def rollout(
    model: Any, start: Episodes | ArrayLike, actions: ArrayLike | None = None
) -> NDArray[np.float32]:
    """Returns the first codes and the prediction after each action: (count, steps + 1, ...).

    `start` is episodes, with their own actions unless others are given, or codes (count, ...).
    `actions` is (count, steps), or (count, steps, size) if they are continuous.
    """
    predictor = world_model(model, "predict")
    if isinstance(start, Episodes):
        actions = start.observation_actions() if actions is None else actions
        firsts = start.frames[start.observation_frames()[:, 0]]
        start = encode(model, firsts.reshape(len(firsts), *start.observation_shape))
    if actions is None:
        raise ContrastlabError("a rollout from codes needs actions, as (count, steps)")
    codes = _as_tensor(start, "codes").to(torch.get_default_dtype())
    taken = _as_tensor(actions, "actions")
    if isinstance(model, WorldModel):
        wanted = (model.architecture.slots, model.architecture.slot_size)
        if codes.shape[1:] != wanted:
            raise ContrastlabError(
                f"the model's codes are (count, {wanted[0]}, {wanted[1]}), and these are "
                f"{tuple(codes.shape)}"
            )
        codes = codes.to(next(model.parameters()).device)
    if taken.ndim not in (2, 3) or len(taken) != len(codes):
        raise ContrastlabError(
            f"actions must be ({len(codes)}, steps), and these are {tuple(taken.shape)}"
        )
    return roll_out(predictor, codes, taken).cpu().numpy()


def rank(
    model: Any,
    episodes: Episodes,
    *,
    pool: int | None = None,
    forgive_duplicates: bool | None = None,
    horizons: Sequence[int] | None = None,
) -> pd.DataFrame:
    """Returns a world model's Hits@1 and MRR, as in a run's file of scores.

    `horizons` are the steps ahead: by default those of 1, 5 and 10 that the episodes have.

    By default it ranks as the paper does on that data set, whatever the preset. Episodes are ranked
    in groups of `pool`, which shrinks if there are too few, and those after the last whole group
    are left out. With `forgive_duplicates`, a miss counts as a hit if the nearest candidate has the
    same true state. Beside each `value` are the scores of `no_change` and of `chance`.
    """
    require_episodes(episodes)
    tested = episodes.of_split("test")
    if horizons is not None:
        horizons = settings_of({"ranking.horizons": np.ravel(horizons).tolist()}).ranking.horizons
    scores, _ = rank_parts(model, [tested], len(tested), pool, forgive_duplicates, horizons)
    return pd.DataFrame(scores)


def rank_parts(
    model: Any,
    parts: Iterable[Episodes],
    count: int,
    pool: int | None,
    forgive: bool | None,
    horizons: Sequence[int] | None = None,
) -> tuple[list[Score], int]:
    """Ranks `count` episodes as `rank` does, a part at a time. Also returns the pool's size."""
    ranked, first = world_model(model, "be ranked"), next(others := iter(parts))
    data = dataset_of(first, settings_of({"preset": "paper"}))
    # The C-SWM authors' files do not name their data set, but only a grid world has such a model.
    is_grid = isinstance(model, WorldModel) and model.architecture.extractor != "medium"
    size = pool if pool is not None else count if is_grid else min(data.pool, count)
    horizons = horizons or [steps for steps in HORIZONS if steps <= max(first.steps, 1)]
    forgive = data.forgive_duplicates if forgive is None else forgive
    resized = (_fitted(model, part) for part in chain([first], others))
    return score_model(ranked, resized, horizons, size, forgive), size


@keeping_gpu_flags()
def probe(
    model: Any,
    episodes: Episodes,
    *,
    game: str | None = None,
    seed: int = 0,
    probe: ProbeName = "standardised",
    **settings: Any,
) -> pd.DataFrame:
    """Returns how well linear probes read the true state from the model's frozen codes.

    The episodes are split 70/10/20, unless you have split them. Each feature is standardised, so
    its scale and offset do not matter. With `probe="benchmark"` it is not, as in BVS-DIM's tables.
    With `probe="whitened"` the features are whitened instead. By default, a model that has
    `predict` gets the settings `probes`. Otherwise they are `bvsdim.probe`.
    The table has `f1`, `accuracy`, `majority_f1` and the `probe` for each `split`, at each `level`
    (`variable`, `category` or `dataset`) and `name`.
    """
    require_episodes(episodes)
    if probe not in (known := list(get_args(ProbeName))):
        raise ContrastlabError(f"unknown probe {probe!r}; {suggest(str(probe), known)}")
    chosen, variables = settings_of(settings), variables_of(episodes, game)
    data, observations = chosen.bvsdim.data, _observations(model, episodes)
    is_benchmark = episodes.about.get("purpose") and episodes.about["game"] in emulated_games()
    spec = SplittingSpec(
        data="the data",
        percents=SPLIT_PERCENTS["probing"],
        min_frames=data.min_frames if is_benchmark else 1,
        seed=data.seed,
        variables=variables,
        min_entropy=data.min_entropy,
    )

    def read(spans: Iterable[range]) -> Iterator[NDArray[np.uint8]]:
        return (observations.frames[span] for span in spans)

    splits = divide(spec, observations, read, "bvsdim.data.min_frames")
    task = probe_task(observations, splits, splits.variables)
    features = rescaled(_features(model, observations).flatten(1), task, probe)
    is_code = probe == "standardised" and hasattr(model, "predict")
    schedule = chosen.probes.training if is_code else chosen.bvsdim.probe
    predictor, _ = fit_probes(task, features.to(device_of(chosen)), schedule, seed)
    scores = score_predictions(task, predictor, features)
    return pd.DataFrame(probe_levels(scores)).assign(probe=probe)


def draw_slots(model: Any, frames: Frames, path: PathName, count: int = 4) -> NDArray[np.float32]:
    """Draws what each slot attends to, in `count` observations, to a .png or .pdf.

    Of episodes, it takes the first observations. Each of 10x10 cells is painted over in turn, and a
    cell is brighter the further that moves the slot's code. Returns those distances: (count, slots,
    10, 10).
    """
    check_picture(path, (".png", ".pdf", ".svg"), count)
    episodes = _as_episodes(frames)
    spans = episodes.spans()[:count]
    firsts = [span[: episodes.stack][:: -1 if episodes.newest_first else 1] for span in spans]
    if isinstance(model, Encoder):
        firsts = [span[:1] for span in spans]
    joined = np.stack([np.concatenate(episodes.frames[numbers]) for numbers in firsts])
    shown = _observations(model, _as_episodes(joined)).frames
    maps = torch.stack([occlusion_maps(_adapted(model), one) for one in torch.from_numpy(shown)])
    # Imported here, as matplotlib and seaborn take seconds to load.
    from contrastlab.report.slots import draw_slot_maps

    draw_slot_maps(shown, maps.numpy(), Path(path))
    return maps.numpy()


def check_picture(path: PathName, suffixes: Sequence[str], count: int) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise ContrastlabError(f"{path} must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}")
    if not 1 <= count <= MAX_DRAWN:
        raise ContrastlabError(f"count must be from 1 to {MAX_DRAWN}")


def _adapted(model: Any) -> Any:
    return model if isinstance(model, Model) else OutsideModel(model)


def world_model(model: Any, task: str) -> SupportsPredict:
    if not all(callable(getattr(model, name, None)) for name in ("encode", "predict")):
        raise ContrastlabError(
            f"only a world model can {task}, and this is {type(model).__name__}: it needs "
            "encode(observations) and predict(code, action)"
        )
    return cast(SupportsPredict, _adapted(model))


def _features(model: Any, observations: Episodes) -> Tensor:
    return features_of(_adapted(model), torch.from_numpy(observations.frames)).cpu()


def _fitted(model: Any, episodes: Episodes) -> Episodes:
    """Resizes the episodes for a world model of ours. Other models get them as they are."""
    if not isinstance(model, WorldModel):
        return episodes
    if (given := episodes.observation_shape[0]) != (wanted := model.architecture.input_channels):
        raise ContrastlabError(
            f"the model takes observations of {wanted} channels, and these have {given}: on Atari "
            "an observation is two frames, joined by channel"
        )
    return fitted(episodes, model.architecture.image_size)


def _observations(model: Any, episodes: Episodes) -> Episodes:
    """Returns episodes whose every frame is one input of the model."""
    if isinstance(model, Encoder):
        sizes = model.architecture
        return fitted(episodes, sizes.image_size, grey=sizes.input_channels == 1)
    episodes = _fitted(model, episodes)
    if episodes.stack == 1:
        return replace(episodes, frames=np.ascontiguousarray(episodes.frames))
    newest = np.concatenate([span[episodes.stack - 1 :] for span in episodes.spans()])
    ages = np.arange(episodes.stack)[:: 1 if episodes.newest_first else -1]
    frames = episodes.frames[newest[:, None] - ages].reshape(-1, *episodes.observation_shape)
    return replace(
        episodes,
        frames=frames,
        actions=episodes.actions[newest],
        states=None if episodes.states is None else episodes.states[newest],
        lengths=episodes.lengths - episodes.stack + 1,
        stack=1,
    )


def _as_episodes(frames: Frames) -> Episodes:
    """Makes each of an array's frames an episode of its own."""
    pixels = frames.frames if isinstance(frames, Episodes) else np.asarray(frames)
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or not len(pixels) or pixels.shape[1] > 12:
        raise ContrastlabError(
            f"frames must be uint8, as (count, channels, height, width); got {pixels.dtype} "
            f"{pixels.shape}"
        )
    ones = np.ones(len(pixels), np.int64)
    return frames if isinstance(frames, Episodes) else Episodes(pixels, -ones, None, ones, 1)


def _as_tensor(given: Any, name: str) -> Tensor:
    array = np.array(given.detach().cpu().numpy() if isinstance(given, Tensor) else given)
    if array.dtype.kind not in "iuf" or not array.ndim or not len(array):
        raise ContrastlabError(f"{name} must be an array of numbers, with a row for each state")
    return torch.from_numpy(array.astype(np.int64) if array.dtype.kind != "f" else array)
