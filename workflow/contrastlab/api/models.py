"""Trains, saves and loads models."""

import inspect
from pathlib import Path
from typing import Any, cast

import pandas as pd
import torch

from contrastlab.api.history import (
    history_table,
    loss_watcher,
    ranking_watcher,
    read_history,
    showing,
    write_history,
)
from contrastlab.api.inputs import PathName, dataset_of, device_of, fitted, settings_of
from contrastlab.config.methods import (
    BASELINES,
    WORLD_MODEL_NAMES,
    Method,
    encoder_method_name,
    method_named,
    with_part,
)
from contrastlab.config.sections import suggest
from contrastlab.config.sources import normalized
from contrastlab.data.episodes import Episodes
from contrastlab.data.pixels import SCREEN, SMALL
from contrastlab.errors import ContrastlabError
from contrastlab.interface.encoders import Frames
from contrastlab.interface.model_files import (
    Model,
    file_name,
    load_model,
    require_loadable,
    save_model,
)
from contrastlab.interface.parts import Code
from contrastlab.interface.trainings import Data, fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.frames import SPLIT_PERCENTS, encoder_dataset
from contrastlab.jobs.runs import run_spec
from contrastlab.jobs.specs import RunSpec
from contrastlab.networks.encoder import Encoder
from contrastlab.networks.world_model import WorldModel
from contrastlab.progress import log
from contrastlab.storage.packs import WEIGHTS, unpacked
from contrastlab.training.device import CPU, place_data
from contrastlab.training.gpus import keeping_gpu_flags
from contrastlab.training.plugins import unbound
from contrastlab.training.watching import Watcher

CALLED_WITH = {"sampler": "batch, shape, rng", "views": "anchors, rng"}


@keeping_gpu_flags()
def train(
    episodes: Episodes,
    method: str | Code = "cswm",
    *,
    slots: int | None = None,
    seed: int = 0,
    loss: Code | None = None,
    miner: Code | None = None,
    encoder: Code | None = None,
    transition: Code | None = None,
    validation: Episodes | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> WorldModel:
    """Trains a world model, and returns it on the CPU.

    `method` is a name such as `cswm_er`, a sampler, or a subclass of `WorldModelMethod`. With a
    name, one of `loss`, `miner`, `encoder` and `transition` replaces that part of the method. Bind
    their options with `functools.partial`. There are 3 slots by default; a grid world always has 5,
    and the autoencoder one.

    The `validation` episodes are ranked against each other `validation_checks` times as it trains,
    which changes no weight. The model's `history` is a DataFrame of `data` (`training` or
    `validation`), `step`, `term` and `value`. A progress bar shows in a terminal or notebook,
    unless `progress` says otherwise.
    """
    if not callable(method) and method not in WORLD_MODEL_NAMES:
        fix = suggest(str(method), [*WORLD_MODEL_NAMES])
        raise ContrastlabError(f"unknown method {method!r}, which is not a function either; {fix}")
    parts = {"loss": loss, "miner": miner, "encoder": encoder, "transition": transition}
    chosen, code = _method(method, "world_model_method", "sampler", parts)
    given, episodes = (
        settings_of(settings | {"slots": 3 if slots is None else slots}),
        episodes.of_split("train"),
    )
    episodes = episodes if chosen.native_frames else fitted(episodes, SMALL)
    if len(episodes) < 2 or episodes.steps < 2:
        raise ContrastlabError("training needs at least 2 episodes, of at least 2 actions")
    is_recipe = "updates" in chosen.built_in.option_keys
    if is_recipe and "training" in settings and "cswm_nce" not in settings:
        log.warning("this method ignores `training`: its settings are under `cswm_nce`")
    dataset, watcher = dataset_of(episodes, given), Watcher()
    spec = run_spec(given, dataset, chosen, given.slots[0])
    if slots and spec.slots_shown != slots:
        log.warning("slots=%s is not used: this model has %d", slots, spec.slots_shown)
    if validation is not None:
        forgive = dataset.forgive_duplicates and validation.states is not None
        validation = validation if chosen.native_frames else fitted(validation, SMALL)
        watcher = ranking_watcher(episodes, validation, given.validation_checks, forgive)
    data = Transitions(spec, episodes, device_of(given))
    return cast(WorldModel, _trained(spec, data, seed, code, watcher, progress))


@keeping_gpu_flags()
def pretrain(
    episodes: Episodes,
    method: str | Code = "bvsdim_gl_ll_0.80",
    *,
    seed: int = 0,
    loss: Code | None = None,
    encoder: Code | None = None,
    validation: Episodes | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Encoder:
    """Trains an encoder without labels, and returns it on the CPU.

    `method` is a name, a view builder, or a subclass of `EncoderMethod`. With a name, either `loss`
    or `encoder` replaces that part of the method.

    The last fifth of the episodes is held out to choose the best epoch. The loss on `validation` is
    only noted, and changes no weight. `progress` and the encoder's `history` are as for `train`.
    Without `bvsdim`, the settings `training` and `network` stand for those in it.
    """
    episodes, given = episodes.of_split("train"), normalized(settings)
    if "bvsdim" not in given:  # then `training` and `network` can only be meant for the encoder
        network = {key: n for key, n in (given.get("network") or {}).items() if key != "width"}
        given["bvsdim"] = {"training": given.get("training"), "network": network}
    loaded, spans, watcher = settings_of(given), episodes.spans(), Watcher()
    method = _pretraining_name(method) if isinstance(method, str) else method
    chosen, code = _method(method, "encoder_method", "views", {"loss": loss, "encoder": encoder})
    if not (border := len(spans) * SPLIT_PERCENTS["pretraining"]["train"] // 100):
        raise ContrastlabError("pretraining needs at least 2 episodes")
    device = device_of(loaded)

    def pixels(of: Episodes) -> torch.Tensor:
        frames = (of if chosen.native_frames else fitted(of, SCREEN, grey=True)).frames
        return place_data(torch.from_numpy(frames), device)

    if validation is not None:
        frames = Frames(pixels(validation), [], validation.spans(), device)
        watcher = loss_watcher(frames, loaded.validation_checks)
    spec = run_spec(loaded, encoder_dataset(loaded, "custom", {"train": ""}), chosen)
    data = Frames(pixels(episodes), spans[:border], spans[border:], device)
    return cast(Encoder, _trained(spec, data, seed, code, watcher, progress))


def _trained(
    spec: RunSpec, data: Data, seed: int, code: Code | None, watcher: Watcher, progress: bool | None
) -> Model:
    with showing(watcher, progress):
        model, stages = fit_model(spec, data, seed, code)
    return _with_history(model.to(CPU), history_table(stages))


def save_run(folder: PathName, model: Model) -> None:
    """Writes `model.pt` or `encoder.pt` in the folder, with the model's history.

    It refuses a model that `load_run` could not rebuild, such as one whose layers you have changed.
    """
    require_loadable(model)
    save_model(Path(folder, file_name(model)), model)
    if isinstance(history := getattr(model, "history", None), pd.DataFrame) and len(history):
        write_history(Path(folder), history)


def load_run(path: PathName, copy_action: bool | None = None) -> Model:
    """Loads a model from a seed's folder, a pack (.zip), or a file of weights under any name.

    From a folder or a pack, the model also gets its `history`. The file may be the C-SWM authors',
    and `copy_action` then says if it was trained with their flag of that name.
    """
    with unpacked(Path(path)) as found:
        return _loaded(found, copy_action)


def _loaded(found: Path, copy_action: bool | None) -> Model:
    if found.is_dir():
        weights = [found / name for name in WEIGHTS if (found / name).exists()]
        if not weights:
            raise ContrastlabError(f"{found} has no model.pt or encoder.pt: name a seed's folder")
        if len(weights) > 1:
            raise ContrastlabError(f"{found} holds two models: name {weights[0]} or {weights[1]}")
        return _with_history(load_model(weights[0], None, copy_action), read_history(found))
    return _with_history(load_model(found, None, copy_action), history_table({}))


def _with_history(model: Model, history: pd.DataFrame) -> Model:
    cast(Any, model).history = history
    return model


def _method(
    method: str | Code, as_class: Any, as_function: Any, parts: dict[Any, Code | None]
) -> tuple[Method, Code | None]:
    """Returns the method that these arguments describe, and the user's code in it, if any."""
    given = {part: code for part, code in parts.items() if code is not None}
    if len(given) > 1 or (given and not isinstance(method, str)):
        raise ContrastlabError(
            f"give the name of a built-in method and at most one of {', '.join(parts)}: to change "
            "more, write a whole method"
        )
    if not isinstance(method, str):
        given = {as_class if isinstance(unbound(method), type) else as_function: method}
    elif not given:
        return method_named(method), None
    [(part, code)] = given.items()
    if not callable(code):
        raise ContrastlabError(f"{part} must be a function or a class, and is {code!r}")
    try:
        if part in CALLED_WITH:
            inspect.signature(code).bind(*CALLED_WITH[part].split())
        chosen = with_part(str(method), part)
    except TypeError as error:
        raise ContrastlabError(
            f"a function given as the method must take ({CALLED_WITH[part]}): pass a loss as loss="
        ) from error
    except ValueError as error:
        raise ContrastlabError(str(error)) from error
    native = getattr(unbound(code), "native_frames", False)
    return chosen.model_copy(update={"native_frames": native}), code


def _pretraining_name(method: str) -> str:
    try:
        if (name := encoder_method_name(method)) in BASELINES:
            raise ValueError("it is a baseline, and is not pretrained")
    except ValueError as error:
        raise ContrastlabError(f"{method}: {error}") from error
    return name
