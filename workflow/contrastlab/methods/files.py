"""Saves and loads a model of either kind: a world model or an encoder."""

import copy
import tempfile
from pathlib import Path

import torch
from torch import Tensor

from contrastlab.data.pixels import SCREEN
from contrastlab.errors import ContrastlabError
from contrastlab.fast.patch_index import IMAGE_SIZE
from contrastlab.methods.cswm.model_file import load_model, save_model
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.methods.infomax.network import ENCODER, Encoder, load_encoder, save_encoder
from contrastlab.storage.weights import load_content
from contrastlab.training.device import CPU
from contrastlab.training.loop import seeded

Model = WorldModel | Encoder


def save_in(folder: Path, model: Model) -> Path:
    """Writes model.pt or encoder.pt, and returns its path."""
    if isinstance(model, Encoder):
        save_encoder(path := folder / "encoder.pt", model)
    else:
        save_model(path := folder / "model.pt", model)
    return path


def load_any(path: Path, copy_action: bool | None = None) -> Model:
    """Tells the kind of model from the file's content."""
    content = load_content(path)
    is_encoder = content.get("format") == ENCODER.name or "lower.0.bias" in content["weights"]
    with torch.random.fork_rng(devices=[]):  # new layers draw weights
        return load_encoder(path) if is_encoder else load_model(path, copy_action)


def require_loadable(model: object) -> None:
    """Raises unless saving and loading the model would give the same one."""
    advice = (
        "To use networks of your own, pass their classes as `encoder` or `transition`, or to a "
        "method's set_encoder or set_transition, with numbers or text as options"
    )
    if type(model) not in (WorldModel, Encoder):
        raise ContrastlabError(f"a {type(model).__name__} cannot be saved as a run. {advice}")
    assert isinstance(model, Model)
    with tempfile.TemporaryDirectory() as folder:
        try:
            loaded = load_any(save_in(Path(folder), model))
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
        if isinstance(model, Encoder):
            return model.forward(torch.rand(2, 1, *SCREEN))
        pixels = torch.rand(2, model.architecture.input_channels, IMAGE_SIZE, IMAGE_SIZE)
        return model.forward(pixels, model.architecture.trial_actions(2))
