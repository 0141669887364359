"""The MLPs of a world model with fewer multiplications, and the same results to rounding.

Each of the first layer's ReLUs is usually off, or usually on. If all were in their usual state, the
first two layers would fold into one linear map. That map is computed, and then a sparse product
corrects it for the exceptions, which are about a tenth.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from contrastlab.fast import mlp_loops
from contrastlab.fast.distinct import round_size
from contrastlab.networks.world_model import Transition, WorldModel

LAYERS = [nn.Linear, nn.ReLU, nn.Linear, nn.LayerNorm, nn.ReLU, nn.Linear]
SAMPLED_ROWS = 128  # that decide a ReLU's usual state. Any choice gives the same result.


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
        live = _positive(summed.detach().amax(0))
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
        before = linear(inputs, weight, bias)
        on = _positive(before[:: -(-len(before) // SAMPLED_ROWS)].sign().sum(0))
    second, second_bias = _weights(layers[2])
    if len(on) > inputs.shape[1]:
        usually_on = torch.zeros(len(weight), dtype=torch.bool).index_fill_(0, on, True)
        onward = second.index_select(1, on)
        usual = torch.addmm(second_bias + onward @ bias[on], inputs, weight[on].T @ onward.T)
        sums = _Corrected.apply(usual, inputs, weight, bias, second, before, usually_on)
    else:  # folding would widen the product, so only the ReLUs that are always off are left out
        live = _positive(before.amax(0))
        units = _Known.apply(before.index_select(1, live), inputs, weight[live], bias[live])
        sums = linear(units.relu(), second.index_select(1, live), second_bias)
    hidden: Tensor = layers[3](sums)
    return hidden.relu_()


def _positive(values: Tensor) -> Tensor:
    """Returns the places of positive values and NaNs, and of the next largest to a round number."""
    count = round_size(len(values) - int((values <= 0).sum()))
    return values.argsort(descending=True, stable=True)[:count].sort().values


class _Known(torch.autograd.Function):
    """`linear(inputs, weight, bias)`, whose `result` was computed already."""

    @staticmethod
    def forward(ctx: Any, result: Tensor, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        return None, gradient @ weight, gradient.T @ inputs, gradient.sum(0)


class _Corrected(torch.autograd.Function):
    """Adds the exceptions' share of the second layer to `usual`, as relu(x) = x + relu(-x)."""

    @staticmethod
    def forward(ctx: Any, usual: Tensor, *given: Tensor) -> Tensor:
        inputs, weight, _, second, before, usually_on = (one.detach() for one in given)
        found = mlp_loops.exceptions_of(before.numpy(), usually_on.numpy())
        onward = second.T.contiguous().numpy()
        mlp_loops.add_sparse_product(found, onward, usual.detach().numpy())
        ctx.kept = found, onward, inputs, weight, 1 - 2 * usually_on[:, None].to(weight.dtype)
        ctx.mark_dirty(usual)
        return usual

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (found, onward, inputs, weight, signs), gradient = ctx.kept, gradient.contiguous()
        with_ones = nn.functional.pad(inputs, (0, 1), value=1)  # which the bias multiplies
        by_onward, by_inputs = inputs.new_zeros(onward.shape), inputs.new_zeros(inputs.shape)
        by_first = inputs.new_zeros(len(weight), with_ones.shape[1])
        values = mlp_loops.sparse_gradients(found, onward, gradient.numpy(), by_onward.numpy())
        by_found = found._replace(values=values)
        mlp_loops.add_sparse_product(by_found, (signs * weight).numpy(), by_inputs.numpy())
        mlp_loops.add_transposed_product(by_found, with_ones.numpy(), by_first.numpy())
        by_first *= signs
        return gradient, by_inputs, by_first[:, :-1], by_first[:, -1], by_onward.T, None, None


def _weights(layer: nn.Module) -> tuple[Tensor, Tensor]:
    return layer.get_parameter("weight"), layer.get_parameter("bias")
