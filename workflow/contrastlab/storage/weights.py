"""Reads and writes tensors, without ever running code from a file."""

import io
import pickle
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from contrastlab.errors import ContrastlabError, Diverged
from contrastlab.storage.files import Format, require_file, write_bytes

WRAPPERS = re.compile(r"(?<![^.])(_orig_mod|module)\.")
"""What torch.compile and DataParallel add to the names of tensors."""
DIVERGENCE = Format("contrastlab.diverged", 1)


def save_divergence(path: Path, error: Diverged) -> None:
    """Writes a file in place of the weights. Loading it raises the error again."""
    save_weights(path, DIVERGENCE, nn.Module(), cause=str(error))


def save_weights(path: Path, kind: Format, module: nn.Module, **extra: Any) -> None:
    weights = {name: tensor.cpu() for name, tensor in module.state_dict().items()}
    torch.save({**kind.header, "weights": weights, **extra}, content := io.BytesIO())
    write_bytes(path, content.getvalue())


def load_weights(path: Path, kind: Format) -> dict[str, torch.Tensor]:
    """Returns the tensors of a contrastlab file, or of a bare state dict."""
    return dict(load_content(path, kind)["weights"])


def load_content(path: Path, kind: Format | None = None) -> Mapping[str, Any]:
    """Returns all that the file holds, with the state dict under "weights"."""
    require_file(path)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            content: Any = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ContrastlabError(
            f"{path} is not a PyTorch file of plain tensors, and code in a file is never run: "
            "save the model's state_dict() instead"
        ) from error
    except Exception as error:  # a damaged file fails in whichever way its bytes lead to
        raise ContrastlabError(f"{path} is damaged, or is not a PyTorch file") from error

    if not (isinstance(content, Mapping) and "format" in content):
        content = {"weights": content}
    elif content["format"] == DIVERGENCE.name:
        raise Diverged(f"{path} holds no model, as {content.get('cause')}")
    elif kind:
        kind.check(content, path)
    if not isinstance(weights := content.get("weights"), Mapping) or not all(
        isinstance(name, str) and torch.is_tensor(tensor) for name, tensor in weights.items()
    ):
        raise ContrastlabError(f"{path} does not hold a state dict (names mapped to tensors)")
    if "format" not in content:
        return {"weights": {WRAPPERS.sub("", name): tensor for name, tensor in weights.items()}}
    return dict(content)


def load_checked(module: nn.Module, weights: Mapping[str, torch.Tensor], problem: str) -> None:
    """Loads `weights`, or raises `problem` with the first tensor that does not fit."""
    wanted = module.state_dict()
    for name, tensor in wanted.items():
        if name not in weights:
            raise ContrastlabError(f"{problem}: it has no {name}")
        if weights[name].shape != tensor.shape:
            found, expected = tuple(weights[name].shape), tuple(tensor.shape)
            raise ContrastlabError(f"{problem}: {name} has shape {found}, not {expected}")
        # A constant may be infinite, such as an attention mask.
        if not (weights[name].isfinite().all() or torch.equal(weights[name], tensor.cpu())):
            raise ContrastlabError(f"{problem}: {name} is not finite")
    for name in weights:
        if name not in wanted:
            raise ContrastlabError(f"{problem}: it has an unknown tensor {name}")
    module.load_state_dict(weights)
