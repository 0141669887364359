"""Models on disk: ours, and the C-SWM authors' state dicts."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from contrastlab.cswm.networks import CELL, KERNEL, Architecture, WorldModel
from contrastlab.errors import ContrastlabError
from contrastlab.files import Format
from contrastlab.training.weights import fill, load_weights, save_weights

MODEL = Format("contrastlab.model", 1)

AUTHORS_LAYERS = {
    "obj_extractor.cnn1": "extractor.first",
    "obj_extractor.ln1": "extractor.norm",
    "obj_extractor.cnn2": "extractor.second",
    "obj_encoder.fc1": "objects.0",
    "obj_encoder.fc2": "objects.2",
    "obj_encoder.ln": "objects.3",
    "obj_encoder.fc3": "objects.5",
    "transition_model.edge_mlp": "transition.edge",
    "transition_model.node_mlp": "transition.node",
}


def save_model(path: Path, model: WorldModel) -> None:
    save_weights(path, MODEL, model)


def load_model(path: Path) -> WorldModel:
    """A model from a file of ours or of the authors', in evaluation mode."""
    return model_from_weights(load_weights(path, MODEL), str(path))


def our_name(name: str) -> str:
    for theirs, ours in AUTHORS_LAYERS.items():
        if name.startswith(f"{theirs}."):
            return ours + name.removeprefix(theirs)
    return name


def model_from_weights(weights: Mapping[str, Tensor], source: str) -> WorldModel:
    problem = f"{source} is not a C-SWM with the medium (Atari) extractor"
    weights = {our_name(name): tensor for name, tensor in weights.items()}
    architecture = _read_architecture(weights, problem)
    if architecture.slots == 1:  # the authors build an edge network even where there are no edges
        weights = {n: t for n, t in weights.items() if not n.startswith("transition.edge.")}
    model = WorldModel(architecture)
    fill(model, weights, problem)
    return model.eval()


def _read_architecture(weights: Mapping[str, Tensor], problem: str) -> Architecture:
    def shape(layer: str, dimensions: int) -> tuple[int, ...]:
        weight = weights.get(f"{layer}.weight")
        if weight is None or weight.ndim != dimensions or weight.numel() == 0:
            raise ContrastlabError(f"{problem}: it has no layer {layer}")
        return tuple(weight.shape)

    channels, input_channels, kernel, _ = shape("extractor.first", 4)
    slots, _, cell, _ = shape("extractor.second", 4)
    if (kernel, cell) != (KERNEL, CELL):
        raise ContrastlabError(f"{problem}: its kernels are {kernel} and {cell} wide")
    slot_size, width = shape("objects.5", 2)
    action_count = shape("transition.node.0", 2)[1] - slot_size - (width if slots > 1 else 0)
    if action_count < 1:
        raise ContrastlabError(f"{problem}: its transition takes no action")
    return Architecture(input_channels, channels, width, slots, slot_size, action_count)
