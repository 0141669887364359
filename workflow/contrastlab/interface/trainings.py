"""Builds and trains any method: built in or a user's, a world model or an encoder."""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from contrastlab.errors import ContrastlabError, Diverged
from contrastlab.fast.observations import DenseObservations
from contrastlab.interface.checks import Checked, require_method_class
from contrastlab.interface.encoders import EncoderMethod, Frames
from contrastlab.interface.model_files import require_loadable, save_model
from contrastlab.interface.parts import Code, with_own_part
from contrastlab.interface.transitions import Transitions
from contrastlab.interface.world_models import WorldModelMethod
from contrastlab.jobs.specs import RunSpec
from contrastlab.networks.own_modules import module_classes, require_defined
from contrastlab.progress import log
from contrastlab.storage.weights import save_divergence
from contrastlab.training.loop import History, fit
from contrastlab.training.plugins import UserCode, unbound
from contrastlab.training.run_record import RunRecord

Data = Transitions | Frames


def build_method(spec: RunSpec, data: Data, given: Code | None = None) -> Any:
    """Returns the untrained method. The user's code is `given`, or else in the spec's file."""
    method = spec.method
    base = resolve_name(method.built_in.code) if method.name else None
    if not method.part:
        assert base is not None
        return base(spec, data, **method.options)
    code = UserCode.load(method.code) if method.code else UserCode.of(given)
    defined, found = set(module_classes()), unbound(code.call)
    with code.running():
        if getattr(found, "native_frames", False) and not method.native_frames:
            raise ContrastlabError("add `native_frames: true` to the method's entry")
        if base:
            built = with_own_part(base, method, code.call, spec, data)
        else:
            require_method_class(found, WorldModelMethod if method.predicts else EncoderMethod)
            built = code.call(spec, data)
        require_loadable(built.scored_model())
        if method.code:  # the job that scores the model only runs the file
            require_defined(built.scored_model().own_classes.values(), defined)
    return Checked(built, code, is_whole=not base)


def fit_model(
    spec: RunSpec, data: Data, seed: int, given: Code | None = None
) -> tuple[Any, dict[str, History]]:
    """Returns the trained model, and the history of each stage."""
    method, history = fit(partial(build_method, spec, data, given), seed, data.device)
    return method.scored_model(), history


def write_model(
    spec: RunSpec,
    episodes: Path,
    seed: int,
    device: torch.device,
    out: Path,
    splits: Path | None = None,
    patches: Path | None = None,
    tuning_seeds: tuple[int, ...] = (),
) -> None:
    """Job: trains one seed, and writes the model, its curves and run.json."""
    record = RunRecord(device)
    log.info("training on %s, with %d thread(s)", device, torch.get_num_threads())
    data: Data = (
        Frames.read(episodes, splits, device)
        if splits
        else Transitions.read(spec, episodes, patches, device)
    )
    try:
        model, history = fit_model(spec, data, seed)
    except Diverged as error:
        if seed not in tuning_seeds:
            raise
        log.warning("this candidate is out of the tuning: %s", error)
        record.write(out.parent, spec, {}, seed=seed)
        save_divergence(out, error)
        return
    facts: dict[str, Any] = {"seed": seed}
    if isinstance(data, Transitions):
        is_dense = isinstance(data.observations, DenseObservations)
        facts |= {"compute": "dense" if is_dense else "patches", "slots": data.architecture.slots}
    record.write(out.parent, spec, history, **facts)
    save_model(out, model)
