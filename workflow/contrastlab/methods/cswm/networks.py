"""The networks of a C-SWM (Biza et al., section 2 and appendix C.4)."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.config.sections import DEFAULT_COMPUTE, ExtractorName, SetRefiner
from contrastlab.data.episodes import MAX_ACTIONS, NO_ACTION, Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.fast.observations import (
    DenseObservations,
    Observations,
    choose_path,
    matches_plain_path,
)
from contrastlab.fast.patch_index import GEOMETRIES, IMAGE_SIZE, MAP_SIZES
from contrastlab.jobs.specs import WorldModelSpec
from contrastlab.methods.cswm.set_refiner import Refiner
from contrastlab.methods.custom_modules import TRIAL_ROWS, ModuleClass, check_output, class_record
from contrastlab.training.batches import Index, as_actions, check_actions
from contrastlab.training.device import CPU, as_floats


class TwoLayerExtractor(nn.Module):
    """Maps pixels (batch, channels, 50, 50) to a map per slot (batch, slots, n, n).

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
        return torch.sigmoid(self.second(self.activation(self.norm(self.first(pixels)))))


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
        return torch.sigmoid(self.layers(pixels.contiguous()))


Extractor = TwoLayerExtractor | LargeExtractor


def make_extractor(name: ExtractorName, inputs: int, channels: int, slots: int) -> Extractor:
    if name == "large":
        return LargeExtractor(inputs, channels, slots)
    return TwoLayerExtractor(name, inputs, channels, slots)


def _initialise(extractor: nn.Module) -> None:
    for layer in extractor.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))


@dataclass(frozen=True)
class Architecture:
    input_channels: int
    channels: int
    width: int
    slots: int
    slot_size: int
    action_count: int
    extractor: ExtractorName = "medium"
    refiner: SetRefiner | None = None
    edges: bool = True
    continuous: bool = False
    """Whether an action is a vector of `action_count` numbers."""
    copy_action: bool | None = None
    """Whether each slot gets the whole action. None leaves it to the extractor."""

    @classmethod
    def of(cls, spec: WorldModelSpec, episodes: Episodes) -> Self:
        return cls(
            input_channels=episodes.observation_shape[0],
            channels=spec.network.channels,
            width=spec.network.width,
            slots=spec.slots,
            slot_size=spec.slot_size,
            action_count=episodes.action_count,
            extractor=spec.extractor,
            refiner=spec.refiner,
            edges=spec.edges,
            continuous=episodes.continuous,
        )

    def trial_actions(self, rows: int) -> Tensor:
        numbers = torch.arange(rows) % max(self.action_count, 1)
        return torch.eye(self.action_count)[numbers] / 2 if self.continuous else numbers


def acts_on_one_slot(extractor: ExtractorName) -> bool:
    """True for the grid worlds' extractors (small, large), where an action moves one object."""
    return extractor != "medium"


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

    def __init__(
        self,
        slots: int,
        slot_size: int,
        action_count: int,
        width: int,
        one_slot: bool = False,
        edges: bool = True,
    ) -> None:
        """Each slot gets the whole one-hot action or, with `one_slot`, only its own slice."""
        super().__init__()
        self.action_count = action_count
        self.action_size = action_count // slots if one_slot else action_count
        self.edge = mlp(2 * slot_size, width, width) if edges and slots > 1 else None
        inputs = slot_size + self.action_size + (0 if self.edge is None else width)
        self.node = mlp(inputs, width, slot_size)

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
        cells = MAP_SIZES[a.extractor] ** 2
        self.extractor = make_extractor(a.extractor, a.input_channels, a.channels, a.slots)
        self.objects = mlp(cells, a.width, a.slot_size)
        one_slot = acts_on_one_slot(a.extractor) if a.copy_action is None else not a.copy_action
        self.transition = Transition(
            a.slots, a.slot_size, a.action_count, a.width, one_slot, a.edges
        )
        self.action_count = a.action_count or MAX_ACTIONS  # with none, it ignores any
        self.doubt: ActionDoubt | None = None
        self._fast_path_verified: bool | None = None
        self.refiner = None
        if a.refiner is not None:
            self.refiner = Refiner(a.slots * cells, a.slot_size, a.width, a.refiner)
        self.custom_classes: dict[str, dict[str, Any]] = {}

    def forward(self, observations: Tensor, action: Tensor | None = None) -> Tensor:
        """Returns the codes of observations or, given actions (batch,), the predicted next codes.

        Observations are (batch, channels, 50, 50): uint8, or floats in [0, 1].
        """
        self._check_observations(observations)
        code = self.code(self.extractor(as_floats(observations)))
        return code if action is None else self._transition(code, action)

    def code(self, maps: Tensor) -> Tensor:
        """Encodes feature maps (batch, slots, n, n) as codes (batch, slots, slot size)."""
        code: Tensor = self.objects(maps.flatten(2))
        if self.refiner is not None:
            code = self.refiner(code, maps)
        return code

    @torch.no_grad()
    def encode(self, observations: Tensor) -> Tensor:
        """Maps observations to codes (batch, slots, size), in eval mode and by the fast path."""
        # Copied, here and in `predict`, as a user's module may return a buffer or a parameter.
        if observations.is_floating_point():
            return self.eval().forward(observations.to(next(self.parameters()).device)).clone()
        self._check_observations(observations)
        path = self.eval()._observations_for(_as_episodes(observations))
        rows = torch.arange(len(observations))
        return self.code(path.maps(self.extractor, [Index.of_rows(rows, 1)])).clone()

    @torch.no_grad()
    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        """Returns the codes that follow `code` after the actions (batch,), in eval mode."""
        return self.eval()._transition(code.clone(), action).clone()

    def replace_encoder(self, encoder: ModuleClass) -> None:
        """Puts `encoder(architecture)` in the place of the extractor and the object MLP."""
        a, self.custom_classes["encoder"] = self.architecture, class_record(encoder)
        self.add_module("extractor", encoder(a))
        self.objects, self._fast_path_verified = nn.Sequential(), False
        pixels = torch.rand(TRIAL_ROWS, a.input_channels, IMAGE_SIZE, IMAGE_SIZE)
        task = "an encoder maps pixels to codes (batch, slots, slot_size)"
        check_output(self.extractor, [pixels], (TRIAL_ROWS, a.slots, a.slot_size), task)

    def replace_transition(self, transition: ModuleClass) -> None:
        """Puts `transition(architecture)` in the place of the graph network."""
        a, self.custom_classes["transition"] = self.architecture, class_record(transition)
        self.add_module("transition", transition(a))
        code = torch.randn(TRIAL_ROWS, a.slots, a.slot_size)
        action = a.trial_actions(TRIAL_ROWS)
        task = "a transition maps codes and actions to the next codes"
        check_output(self.transition, [code, action], tuple(code.shape), task)

    def _transition(self, code: Tensor, action: Tensor) -> Tensor:
        if self.architecture.action_count:
            check_actions(action, len(code), self.action_count, self.architecture.continuous)
        predicted: Tensor = self.transition(code, as_actions(action, code.device))
        return predicted

    def _check_observations(self, observations: Tensor) -> None:
        wanted = (self.architecture.input_channels, IMAGE_SIZE, IMAGE_SIZE)
        if observations.shape[1:] != wanted:
            raise ContrastlabError(
                f"the model takes observations of shape {wanted}, "
                f"and the episodes have {tuple(observations.shape[1:])}"
            )

    def _observations_for(self, episodes: Episodes) -> Observations:
        """Returns patch-based or dense observations. The choice is made once, at first use."""
        device = next(self.parameters()).device
        if device == CPU and self._fast_path_verified is not False:
            compute = (
                DEFAULT_COMPUTE.model_copy(update={"compute": "patches"})
                if self._fast_path_verified
                else DEFAULT_COMPUTE
            )
            path = choose_path(episodes, compute, device, self.architecture.extractor)
            if self._fast_path_verified is None:
                plain = isinstance(path, DenseObservations)
                self._fast_path_verified = not plain and matches_plain_path(self, path, episodes)
            if self._fast_path_verified:
                return path
        return DenseObservations(episodes, device)


def _as_episodes(observations: Tensor) -> Episodes:
    """Wraps each observation as an episode of RGB frames, which share more patches than stacks."""
    count, channels, *size = observations.shape
    stack = 1 if channels % 3 else channels // 3
    frames = observations.cpu().numpy().reshape(count * stack, -1, *size)
    return Episodes(frames, np.full(len(frames), NO_ACTION), None, np.full(count, stack), 1, stack)
