"""Rebuilds a C-SWM from a state dict alone, as the original code saves it."""

from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor

from contrastlab.config.sections import ExtractorName
from contrastlab.errors import ContrastlabError
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.networks.architecture import GEOMETRIES, Architecture
from contrastlab.networks.world_model import ActionDoubt, WorldModel
from contrastlab.storage.weights import load_checked

AUTHORS_GRIDS = (5, 4)  # slots, and actions of each

COPY_ACTION_DOUBT = (
    "the file does not say if it was trained with --copy-action, which gives each slot the whole "
    "action: give load_run copy_action=True or False, or contrastlab rank --copy-action or "
    "--no-copy-action"
)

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
AUTHORS_LARGE_LAYERS = {
    **AUTHORS_LAYERS,
    **{f"obj_extractor.cnn{n + 1}": f"extractor.layers.{3 * n}" for n in range(4)},
    **{f"obj_extractor.ln{n + 1}": f"extractor.layers.{3 * n + 1}" for n in range(3)},
}


def layer_name(name: str, large: bool) -> str:
    for theirs, ours in (AUTHORS_LARGE_LAYERS if large else AUTHORS_LAYERS).items():
        if name.startswith(f"{theirs}."):
            return ours + name.removeprefix(theirs)
    return name


def model_from_weights(
    weights: Mapping[str, Tensor],
    source: str,
    continuous: bool = False,
    copy_action: bool | None = None,
) -> WorldModel:
    error_prefix = f"{source} is not a C-SWM"
    large, is_theirs = (f"obj_extractor.cnn{n}.weight" in weights for n in (4, 1))
    weights = {layer_name(name, large): tensor for name, tensor in weights.items()}
    architecture = _read_architecture(weights, error_prefix)
    if architecture.slots == 1:  # the authors build an edge network even where there are no edges
        weights = {n: t for n, t in weights.items() if not n.startswith("transition.edge.")}
    slots, size = architecture.slots, architecture.action_count
    usually_copies = architecture.extractor == "medium"
    is_open = is_theirs and copy_action is None and slots > 1 and size > 0
    if is_open and not usually_copies and (slots, size) != AUTHORS_GRIDS:
        raise ContrastlabError(f"{source}: {COPY_ACTION_DOUBT}")
    copies = usually_copies if copy_action is None else copy_action
    architecture = replace(
        architecture,
        continuous=continuous,
        action_count=size if copies else size * slots,
        objects=0 if copies else slots,
    )
    model = FastWorldModel(architecture)
    if is_open:
        fitting = range(1 if copies else size + 1, architecture.action_count + 1)
        model.doubt = ActionDoubt(fitting, COPY_ACTION_DOUBT)
    load_checked(model, weights, error_prefix)
    return model.eval()


def _read_architecture(weights: Mapping[str, Tensor], error_prefix: str) -> Architecture:
    """Its `action_count` is the size of one slot's action."""

    def shape(layer: str, dimensions: int) -> tuple[int, ...]:
        weight = weights.get(f"{layer}.weight")
        if weight is None or weight.ndim != dimensions or weight.numel() == 0:
            raise ContrastlabError(f"{error_prefix}: it has no layer {layer}")
        return tuple(weight.shape)

    large = "extractor.layers.0.weight" in weights
    channels, inputs, kernel, _ = shape("extractor.layers.0" if large else "extractor.first", 4)
    slots = shape("extractor.layers.9" if large else "extractor.second", 4)[0]
    by_kernel = {geometry.kernel: name for name, geometry in GEOMETRIES.items()}
    extractor: ExtractorName | None = "large" if large else by_kernel.get(kernel)
    if extractor is None:
        raise ContrastlabError(f"{error_prefix}: no extractor has kernel size {kernel}")

    slot_size, width = shape("objects.5", 2)
    edges = slots == 1 or any(name.startswith("transition.edge.") for name in weights)
    actions = shape("transition.node.0", 2)[1] - slot_size - (width if edges and slots > 1 else 0)
    if actions < 0:
        raise ContrastlabError(f"{error_prefix}: its transition model has too few inputs")

    refiner = None
    if "refiner.descent" in weights:
        size = shape("refiner.summary", 2)[0]
        try:
            steps, rate, momentum = weights["refiner.descent"].flatten().tolist()
            refiner = {
                "summary_size": size,
                "steps": int(steps),
                "rate": rate,
                "momentum": momentum,
            }
        except (ValueError, OverflowError) as error:
            raise ContrastlabError(f"{error_prefix}: refiner.descent is damaged") from error
    sizes = channels, width, slots, slot_size, actions
    return Architecture(inputs, (50, 50), *sizes, extractor=extractor, edges=edges, refiner=refiner)
