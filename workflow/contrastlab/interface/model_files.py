"""Saves and loads a model with its architecture."""

import copy
import tempfile
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from contrastlab.config.custom import CustomFunction
from contrastlab.errors import ContrastlabError
from contrastlab.fast.encoder import FastEncoder
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.interface.bare_weights import model_from_weights
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.encoder import Encoder
from contrastlab.networks.own_modules import find_class
from contrastlab.networks.world_model import WorldModel
from contrastlab.storage.files import Format
from contrastlab.storage.upgrades import upgraded_model
from contrastlab.storage.weights import load_checked, load_content, save_weights
from contrastlab.training.device import CPU
from contrastlab.training.loop import seeded
from contrastlab.training.plugins import UserCode

Model = WorldModel | Encoder

MODEL = Format("contrastlab.model", 4)
ENCODER = Format("contrastlab.encoder", 3)


def file_name(model: Model) -> str:
    return "encoder.pt" if isinstance(model, Encoder) else "model.pt"


def save_model(path: Path, model: Model) -> None:
    kind = ENCODER if isinstance(model, Encoder) else MODEL
    save_weights(
        path, kind, model, architecture=asdict(model.architecture), classes=model.own_classes
    )


def load_model(
    path: Path, code: CustomFunction | None = None, copy_action: bool | None = None
) -> Model:
    """Loads a model in eval mode. The file of `code` defines any classes of the user's in it."""
    content = load_content(path)
    is_encoder = content.get("format") == ENCODER.name or "lower.0.bias" in content["weights"]
    if "format" in content:
        (ENCODER if is_encoder else MODEL).check(content, path)
        if copy_action is not None:
            raise ContrastlabError(f"{path} says itself which slots get the action")
    content = upgraded_model(content, is_encoder)
    _defined = code and UserCode.load(code)  # a class lasts only while something refers to it
    with torch.random.fork_rng(devices=[]):  # new layers draw weights
        if "architecture" not in content:
            copy_action = content.get("copy_action", copy_action)
            continuous = "continuous" in content
            return model_from_weights(content["weights"], str(path), continuous, copy_action)
        architecture = Architecture(**content["architecture"])
        model = FastEncoder(architecture) if is_encoder else FastWorldModel(architecture)
        classes = {part: find_class(one, str(path)) for part, one in content["classes"].items()}
        if "encoder" in classes:
            model.replace_encoder(classes["encoder"])
        if "transition" in classes and isinstance(model, WorldModel):
            model.replace_transition(classes["transition"], architecture.history)
    fits = "its classes as they are now" if classes else "its architecture"
    load_checked(model, content["weights"], f"{path} does not fit {fits}")
    return model.eval()


def load_world_model(
    path: Path, code: CustomFunction | None = None, copy_action: bool | None = None
) -> WorldModel:
    if not isinstance(model := load_model(path, code, copy_action), WorldModel):
        raise ContrastlabError(f"{path} holds an encoder, and not a world model")
    return model


def require_loadable(model: object) -> None:
    """Raises unless saving and loading the model would give the same one."""
    advice = (
        "To use networks of your own, pass their classes as `encoder` or `transition`, or to a "
        "method's set_encoder or set_transition, with numbers or text as options"
    )
    if type(model) not in (FastWorldModel, FastEncoder):
        raise ContrastlabError(f"a {type(model).__name__} cannot be saved as a run. {advice}")
    assert isinstance(model, Model)
    with tempfile.TemporaryDirectory() as folder:
        try:
            save_model(path := Path(folder, file_name(model)), model)
            loaded = load_model(path)
        except ContrastlabError as error:
            cause = str(error).replace(f"{folder}/", "")
            raise ContrastlabError(f"the model could not be loaded ({cause}). {advice}") from error
    if repr(loaded) != repr(model):
        raise ContrastlabError(f"the model's layers were changed, which no file records. {advice}")
    if not torch.allclose(_trial_output(loaded), _trial_output(model), rtol=1e-3, atol=1e-4):
        raise ContrastlabError(
            "the model would compute something else once loaded: keep its tensors in parameters "
            "or persistent buffers, and its other settings in options"
        )


def _trial_output(model: Model) -> Tensor:
    """Returns the output on fixed noise, in eval mode and on the CPU."""
    model = copy.deepcopy(model).to(CPU).eval()
    with seeded(0), torch.no_grad():
        pixels = torch.rand(2, *model.architecture.input_shape)
        if isinstance(model, Encoder):
            return model.forward(pixels)
        return model.forward(pixels, model.architecture.trial_actions(2))
