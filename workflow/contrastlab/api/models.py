"""Trains, saves and loads models."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd

from contrastlab.api.history import (
    history_table,
    loss_watcher,
    ranking_watcher,
    read_history,
    showing,
    write_history,
)
from contrastlab.api.inputs import PathName, dataset_of, device_of, grey, resized, settings_of
from contrastlab.config.custom import Plugin
from contrastlab.config.methods import (
    BASELINES,
    WORLD_MODEL_NAMES,
    check_base,
    custom_recipe,
    encoder_method_name,
    plugin_recipe,
    recipe_of,
)
from contrastlab.config.sections import suggest
from contrastlab.config.sources import normalized
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.encoders import SPLIT_PERCENTS, encoder_spec
from contrastlab.jobs.world_models import plugin_spec, world_model_spec
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.methods.encoder import Frames, fit_encoder
from contrastlab.methods.files import Model, load_any, require_loadable, save_in
from contrastlab.methods.infomax.network import Encoder
from contrastlab.methods.world_model import fit_world_model, transitions_of
from contrastlab.progress import log
from contrastlab.storage.packs import WEIGHTS, unpacked
from contrastlab.training.device import CPU
from contrastlab.training.plugins import unbound
from contrastlab.training.watching import Watcher

Code = Callable[..., Any]
M = TypeVar("M", bound=Model)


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
    plugin, options = _plugin(method, "world_model_method", parts)
    chosen, episodes = (
        settings_of(settings | {"slots": 3 if slots is None else slots}),
        resized(episodes.of_split("train")),
    )
    if len(episodes) < 2 or episodes.steps < 2:
        raise ContrastlabError("training needs at least 2 episodes, of at least 2 actions")
    if method == "cswm_nce" and "training" in settings and method not in settings:
        log.warning("this method ignores `training`: its settings are under `cswm_nce`")
    dataset, name = dataset_of(episodes, chosen), method if isinstance(method, str) else "cswm_own"
    if (used := dataset.slots_for(name, chosen.slots[0])) != slots and slots:
        log.warning("slots=%s is not used: a grid world has 5 slots, and the AE has one", slots)
    if plugin:
        spec = plugin_spec(chosen, dataset, plugin, used)
    else:
        spec = world_model_spec(chosen, dataset, name, used)
        options = (
            {} if isinstance(method, str) else {"sampler": _taking(method, "batch, shape, rng")}
        )
    data = transitions_of(spec, episodes, device_of(chosen))
    watcher = Watcher()
    if validation is not None:
        forgive = dataset.forgive_duplicates and validation.states is not None
        watcher = ranking_watcher(episodes, resized(validation), chosen.validation_checks, forgive)
    with showing(watcher, progress):
        model, stages = fit_world_model(spec, data, seed, **options)
    return _with_history(model.to(CPU), history_table(stages))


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
    chosen, spans = settings_of(given), episodes.spans()
    method = _pretraining_name(method) if isinstance(method, str) else method
    plugin, options = _plugin(method, "encoder_method", {"loss": loss, "encoder": encoder})
    if plugin:
        recipe = plugin_recipe(plugin)
    elif isinstance(method, str):
        recipe = recipe_of(method)
    else:
        recipe, options = (
            custom_recipe(local_local=True),
            {"builder": _taking(method, "anchors, rng")},
        )
    if not (border := len(spans) * SPLIT_PERCENTS["pretraining"]["train"] // 100):
        raise ContrastlabError("pretraining needs at least 2 episodes")
    data = Frames(grey(episodes.frames), spans[:border], spans[border:], device_of(chosen))
    spec, watcher = encoder_spec(chosen, recipe), Watcher()
    if validation is not None:
        frames = Frames(grey(validation.frames), [], validation.spans(), data.device)
        watcher = loss_watcher(frames, spec.training.batch_size, chosen.validation_checks)
    with showing(watcher, progress):
        trained, stages = fit_encoder(spec, data, seed, **options)
    return _with_history(trained.to(CPU), history_table(stages))


def save_run(folder: PathName, model: Model) -> None:
    """Writes `model.pt` or `encoder.pt` in the folder, with the model's history.

    It refuses a model that `load_run` could not rebuild, such as one whose layers you have changed.
    """
    require_loadable(model)
    save_in(Path(folder), model)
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
        return _with_history(load_any(weights[0], copy_action), read_history(found))
    return _with_history(load_any(found, copy_action), history_table({}))


def _with_history(model: M, history: pd.DataFrame) -> M:
    cast(Any, model).history = history
    return model


def _plugin(
    method: str | Code, whole_kind: str, parts: dict[str, Code | None]
) -> tuple[Plugin | None, dict[str, Any]]:
    """Returns the plugin that these arguments describe, if any, and the options that run it."""
    given = {kind: code for kind, code in parts.items() if code is not None}
    if len(given) > 1 or (given and not isinstance(method, str)):
        raise ContrastlabError(
            f"give the name of a built-in method and at most one of {', '.join(parts)}: to change "
            "more, write a whole method"
        )
    if isinstance(unbound(method), type):
        given = {whole_kind: cast(Code, method)}
    for kind, code in given.items():
        base = method if isinstance(method, str) else None
        if not callable(code):
            raise ContrastlabError(f"{kind} must be a function or a class, and is {code!r}")
        try:
            if base:
                check_base(kind, base)
        except ValueError as error:
            raise ContrastlabError(str(error)) from error
        return Plugin(kind=cast(Any, kind), base=base, function=None), {"code": code}
    return None, {}


def _taking(function: Code, arguments: str) -> Code:
    try:
        inspect.signature(function).bind(*arguments.split())
    except TypeError as error:
        raise ContrastlabError(
            f"a function given as the method must take ({arguments}): pass a loss as loss="
        ) from error
    return function


def _pretraining_name(method: str) -> str:
    try:
        if (name := encoder_method_name(method)) in BASELINES:
            raise ValueError("it is a baseline, and is not pretrained")
    except ValueError as error:
        raise ContrastlabError(f"{method}: {error}") from error
    return name
