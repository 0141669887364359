"""The networks of a C-SWM (Biza et al., section 2 and appendix C.4)."""

from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from contrastlab.config.sections import ExtractorName
from contrastlab.data.episodes import MAX_ACTIONS
from contrastlab.errors import ContrastlabError
from contrastlab.networks.architecture import GEOMETRIES, Architecture
from contrastlab.networks.own_modules import TRIAL_ROWS, ModuleClass, class_record, output_shape
from contrastlab.networks.set_refiner import Refiner
from contrastlab.training.batches import check_actions
from contrastlab.training.device import as_floats


class TwoLayerExtractor(nn.Module):
    """Maps pixels (batch, channels, height, width) to a map per slot (batch, slots, n, m).

    It is the small extractor, for 2D Shapes, or the medium one, for Atari.
    """

    def __init__(self, name: ExtractorName, inputs: int, channels: int, slots: int) -> None:
        super().__init__()
        kernel, stride, padding, cell = GEOMETRIES[name]
        self.first = nn.Conv2d(inputs, channels, kernel, stride, padding)
        self.norm = nn.BatchNorm2d(channels)
        self.activation = nn.ReLU(True) if name == "small" else nn.LeakyReLU(0.01, inplace=True)
        self.second = nn.Conv2d(channels, slots, cell, stride=cell)
        _initialise(self)

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.activation(_normalised(self.first, self.norm, pixels))
        return torch.sigmoid(self.second(maps))


class LargeExtractor(nn.Module):
    """For 3D Cubes: four 3x3 convolutions at full size."""

    def __init__(self, inputs: int, channels: int, slots: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for incoming in (inputs, channels, channels):
            self.layers.append(nn.Conv2d(incoming, channels, 3, padding=1))
            self.layers.append(nn.BatchNorm2d(channels)).append(nn.ReLU(inplace=True))
        self.layers.append(nn.Conv2d(channels, slots, 3, padding=1))
        _initialise(self)

    def forward(self, pixels: Tensor) -> Tensor:
        # Avoid the channels_last layout, in which CPU batch norm has gradient errors of 5e-4.
        maps, layers = pixels.contiguous(), list(self.layers)
        for convolution, norm, relu in zip(layers[::3], layers[1::3], layers[2::3], strict=False):
            maps = relu(_normalised(convolution, norm, maps))
        return torch.sigmoid(layers[-1](maps))


def _normalised(convolution: Any, norm: Any, inputs: Tensor) -> Any:
    """Returns `norm(convolution(inputs))`. In bfloat16, in the form that tensor cores want."""
    if not (norm.training and torch.is_autocast_enabled(inputs.device.type)):
        return norm(convolution(inputs))
    to_eight_channels = (0, 0, 0, 0, 0, -inputs.shape[1] % 8)
    inputs, weight = (
        pad(one.bfloat16(), to_eight_channels).contiguous(memory_format=torch.channels_last)
        for one in (inputs, convolution.weight)
    )
    maps = norm(conv2d(inputs, weight, None, convolution.stride, convolution.padding))
    # A batch's own mean cancels the bias, so only the running mean needs it.
    norm.running_mean.data.add_(convolution.bias.detach(), alpha=norm.momentum)
    return maps


def _initialise(extractor: nn.Module) -> None:
    for layer in extractor.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.LayerNorm(width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class Transition(nn.Module):
    """The graph network that predicts the next code (equations 1 and 2)."""

    def __init__(self, architecture: Architecture) -> None:
        """Each slot gets the whole one-hot action or, if it has an object, only its own slice."""
        super().__init__()
        a, self.action_count = architecture, architecture.action_count
        self.action_size = a.action_count // (a.slots if a.objects == a.slots else 1)
        self.edge = mlp(2 * a.slot_size, a.width, a.width) if a.edges and a.slots > 1 else None
        inputs = a.slot_size + self.action_size + (0 if self.edge is None else a.width)
        self.node = mlp(inputs, a.width, a.slot_size)

    def forward(self, code: Tensor, action: Tensor) -> Tensor:
        """(batch, slots, slot size) and (batch,) to the predicted next code."""
        inputs = self.node_inputs(code, action)
        if self.edge is not None:
            inputs = torch.cat([inputs, self.edge(self.pairs(code)).sum(0)], 2)
        change: Tensor = self.node(inputs)
        return code + change

    def node_inputs(self, code: Tensor, action: Tensor) -> Tensor:
        """Concatenates each slot's code with its action: one-hot, unless it is a vector."""
        batch, slots, _ = code.shape
        if not self.action_count:  # as the authors' --ignore-action
            return code
        if action.ndim == 1:
            action = action[:, None] == torch.arange(self.action_count, device=action.device)
        slot_actions = action.to(code.dtype).reshape(batch, -1, self.action_size)
        return torch.cat([code, slot_actions.expand(-1, slots, -1)], 2)

    @staticmethod
    def pairs(code: Tensor) -> Tensor:
        """Returns all ordered pairs of distinct slots: (slots - 1, batch, slots, 2 * size)."""
        shifts = range(1, code.shape[1])
        return torch.stack([torch.cat([code, code.roll(shift, 1)], 2) for shift in shifts])


class ActionDoubt(NamedTuple):
    """For weights that do not say which slots get the action."""

    fitting: range
    """The counts of actions that agree with what was assumed."""
    text: str


class WorldModel(nn.Module):
    """An extractor, an object MLP and a transition: a C-SWM, an SRN or the AE baseline."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        sizes, cells = (a.input_channels, a.channels, a.slots), prod(a.map_size(a.extractor))
        self.extractor: nn.Module = (
            LargeExtractor(*sizes)
            if a.extractor == "large"
            else TwoLayerExtractor(a.extractor, *sizes)
        )
        self.objects = mlp(cells, a.width, a.slot_size)
        self.transition: nn.Module = Transition(a)
        self.refiner = None
        if a.refiner:
            self.refiner = Refiner(a.slots * cells, a.slot_size, a.width, **a.refiner)
        self.action_count = a.action_count or MAX_ACTIONS  # with none, it ignores any
        self.doubt: ActionDoubt | None = None
        self.own_classes: dict[str, dict[str, Any]] = {}

    def forward(self, observations: Tensor, action: Tensor | None = None) -> Tensor:
        """Returns the codes of observations or, given actions (batch,), the predicted next codes.

        Observations are (batch, channels, height, width): uint8, or floats in [0, 1].
        """
        self.check_observations(observations)
        code = self.code(self.extractor(as_floats(observations)))
        return code if action is None else self.next_code(code, self._checked(action, code))

    def code(self, maps: Tensor) -> Tensor:
        """Encodes the extractor's output as codes (batch, slots, slot size)."""
        code: Tensor = self.objects(maps.reshape(len(maps), self.architecture.slots, -1))
        return code if self.refiner is None else self.refiner(code, maps)

    def next_code(self, code: Tensor, action: Tensor) -> Tensor:
        """Runs the transition. One that reads a history takes a lone code as a history of one."""
        if self.architecture.history > 1 and code.ndim == 3:
            code, action = code[:, None], action[:, None]
        predicted: Tensor = self.transition(code, action)
        return predicted

    @torch.no_grad()
    def encode(self, observations: Tensor) -> Tensor:
        """Maps observations to codes (batch, slots, size), in eval mode."""
        # Copied, here and in `predict`, as a user's module may return a buffer or a parameter.
        return self.eval().forward(observations.to(next(self.parameters()).device)).clone()

    @torch.no_grad()
    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        """Returns the codes that follow `code` after the actions (batch,), in eval mode."""
        return self.eval().next_code(code.clone(), self._checked(action, code)).clone()

    def replace_encoder(self, encoder: ModuleClass) -> None:
        """Puts `encoder(architecture)` in the place of the extractor and the object MLP."""
        a, self.own_classes["encoder"] = self.architecture, class_record(encoder)
        self.extractor, self.objects = encoder(a), nn.Sequential()
        pixels = torch.rand(TRIAL_ROWS, *a.input_shape)
        task = "an encoder maps pixels to codes (batch, slots, slot_size) or (batch, size)"
        slots, size = (1, *output_shape(self.extractor, [pixels], task, (2, 3))[1:])[-2:]
        if (slots, size) != (a.slots, a.slot_size):
            if "transition" in self.own_classes:
                raise ContrastlabError("call set_encoder first, as it changes the codes' shape")
            self.architecture = replace(a, slots=slots, slot_size=size)
            self.transition = Transition(self.architecture)

    def replace_transition(self, transition: ModuleClass, history: int = 1) -> None:
        """Puts `transition(architecture)` in the place of the graph network."""
        self.architecture = a = replace(self.architecture, history=history)
        self.own_classes["transition"], self.transition = class_record(transition), transition(a)
        code, action = torch.randn(TRIAL_ROWS, a.slots, a.slot_size), a.trial_actions(TRIAL_ROWS)
        task = "a transition maps codes and actions to the next codes"
        for steps in range(1, history + 1):
            inputs = [torch.stack([x] * steps, 1) if history > 1 else x for x in (code, action)]
            output_shape(self.transition, inputs, task, expected=tuple(code.shape))

    def check_observations(self, observations: Tensor) -> None:
        if observations.shape[1:] != (wanted := self.architecture.input_shape):
            raise ContrastlabError(
                f"the model takes observations of shape {wanted}, "
                f"and the episodes have {tuple(observations.shape[1:])}"
            )

    def _checked(self, action: Tensor, code: Tensor) -> Tensor:
        """Returns the actions as a transition takes them."""
        a, rows = self.architecture, code.shape[:-2]
        if a.action_count:
            flat = action.flatten(0, 1) if len(rows) > 1 else action
            check_actions(flat, rows.numel(), self.action_count, a.continuous)
        return action.to(code.device, code.dtype if a.continuous else torch.int64)
