"""The MLPs of networks.py with fewer multiplications, and the same results to rounding.

Over a whole batch, about a third of the ReLUs are always off, and can be left out. Another third
are always on, so that they are linear, and fold into the next layer.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

if TYPE_CHECKING:
    from contrastlab.methods.cswm.networks import Transition, WorldModel


LAYERS = [nn.Linear, nn.ReLU, nn.Linear, nn.LayerNorm, nn.ReLU, nn.Linear]


def fast_code(model: WorldModel, maps: Tensor) -> Tensor:
    """Returns `model.code(maps)`."""
    layers = model.objects
    hidden = _hidden(layers, maps.flatten(2).flatten(0, 1), *_weights(layers[0]))
    codes: Tensor = layers[5](hidden).unflatten(0, maps.shape[:2])
    return codes if model.refiner is None else model.refiner(codes, maps)


def fast_transition(transition: Transition, code: Tensor, action: Tensor) -> Tensor:
    """Returns `transition(code, action)`."""
    node, edge = transition.node, transition.edge
    inputs, (weight, bias) = transition.node_inputs(code, action).flatten(0, 1), _weights(node[0])
    if edge is not None:
        pairs = transition.pairs(code).flatten(1, 2)
        hidden = _hidden(edge, pairs.flatten(0, 1), *_weights(edge[0]))
        # The edges' last layer is linear, so it commutes with the sum and joins the node's first.
        summed = hidden.unflatten(0, pairs.shape[:2]).sum(0)
        live = (summed.detach().amax(0) != 0).nonzero()[:, 0]
        own, of_edges = weight.split([inputs.shape[1], summed.shape[1]], 1)
        last, last_bias = _weights(edge[5])
        inputs = torch.cat([inputs, summed.index_select(1, live)], 1)
        weight = torch.cat([own, of_edges @ last.index_select(1, live)], 1)
        bias = bias + len(pairs) * (of_edges @ last_bias)
    change: Tensor = node[5](_hidden(node, inputs, weight, bias))
    return code + change.view_as(code)


def _hidden(layers: nn.Sequential, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Applies all but an MLP's last layer to (rows, size), with these weights in the first."""
    if [type(layer) for layer in layers] != LAYERS:
        raise TypeError("the MLP has other layers")
    with torch.no_grad():
        before = torch.addmm(bias[:, None], weight, inputs.T)  # a unit to a row
        off, on = before.amax(1) <= 0, before.amin(1) > 0
    if on.sum() <= inputs.shape[1]:  # folding would widen the product
        on = torch.zeros_like(on)
    mixed, (second, second_bias) = ~(off | on), _weights(layers[2])

    units = _Known.apply(before[mixed], inputs, weight[mixed], bias[mixed])
    onward = second[:, mixed]
    if on.any():
        units = torch.cat([units, inputs.T])
        onward = torch.cat([onward, second[:, on] @ weight[on]], 1)
        second_bias = second_bias + second[:, on] @ bias[on]
    hidden: Tensor = layers[3](linear(units.T, onward, second_bias))
    return hidden.relu_()


class _Known(torch.autograd.Function):
    """`relu(weight @ inputs.T + bias)`, where the ReLU's input was computed already."""

    @staticmethod
    def forward(ctx: Any, before: Tensor, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(before, inputs, weight)
        return before.relu()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, Tensor]:
        before, inputs, weight = ctx.saved_tensors
        gradient = torch.ops.aten.threshold_backward(gradient, before, 0)
        return None, gradient.T @ weight, gradient @ inputs, gradient.sum(1)


def _weights(layer: nn.Module) -> tuple[Tensor, Tensor]:
    return layer.get_parameter("weight"), layer.get_parameter("bias")
