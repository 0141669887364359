"""A strict stand-in for a CUDA device. It computes on the CPU, and refuses what CUDA refuses.

Tensors are ordinary ones whose storage is marked, and that say they are on "cuda:0". It refuses
mixed devices, a generator of the wrong device and `.numpy()`, and runs out of memory. It counts
the operators that would launch a kernel, and those that would make the host wait.

It cannot show speed, CUDA's or cuDNN's numerics, TF32, races between streams, cuDNN's
workspace, a driver's faults, or an operator that has no CUDA kernel.
"""

import warnings
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

aten = torch.ops.aten
CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
CpuGenerator = torch.Generator

READS = {aten._local_scalar_dense, aten.equal, aten.nonzero, aten.masked_select, aten._unique2}
READS |= {aten.unique_dim, aten.unique_consecutive, aten.bincount, aten._linalg_eigh}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
FREE = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
FREE |= {aten._unsafe_view, aten.set_, aten.resize_, aten.unsafe_split, aten.promote_types}


def on_gpu(tensor):
    return hasattr(_storage(tensor), "on_gpu")


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


def _leaves(tree):
    if isinstance(tree, list | tuple | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield tree


def _tensors(*trees):
    return [leaf for leaf in _leaves(trees) if isinstance(leaf, Tensor)]


def _is_cuda(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


class Card:
    def __init__(self, memory):
        self.total_memory, self.used, self.peak = memory, 0, 0
        self.name, self.uuid, self.major, self.minor = "Simulated GPU", "simulated", 9, 0
        self.launches, self.waits = Counter(), Counter()
        self.generators, self.warns = {}, False
        self.making = None
        """Where the Python call in hand puts new tensors, or None in a backward pass."""

    def hold(self, tensor):
        if not hasattr(storage := _storage(tensor), "on_gpu"):
            storage.on_gpu, self.used = True, self.used + storage.nbytes()
            weakref.finalize(storage, self._free, storage.nbytes())
            if self.used > self.total_memory:
                raise torch.OutOfMemoryError("CUDA out of memory")
            self.peak = max(self.peak, self.used)
        return tensor

    def _free(self, size):
        self.used -= size

    def wait(self, cause):
        self.waits[cause] += 1
        if self.warns:
            warnings.warn(f"called a synchronizing CUDA operation: {cause}", stacklevel=1)


class _Copy(torch.autograd.Function):
    """To the other device."""

    @staticmethod
    def forward(ctx, tensor, card, blocking):
        ctx.card = card
        with torch._C._DisableTorchDispatch():
            copy = tensor.detach().clone()
        card.launches["copy"] += 1
        if blocking:
            card.wait("copy to the host" if on_gpu(tensor) else "blocking copy to the GPU")
        return copy if on_gpu(tensor) else card.hold(copy)

    @staticmethod
    def backward(ctx, gradient):
        return _Copy.apply(gradient, ctx.card, True), None, None


class _Functions(TorchFunctionMode):
    """What Python sees: devices, copies and reads. PyTorch itself only ever hears of the CPU."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, card = kwargs or {}, self.card
        name = getattr(getattr(function, "__self__", None), "__name__", None)
        marked = bool(args) and isinstance(args[0], Tensor) and on_gpu(args[0])
        if marked and name in ("device", "is_cuda", "is_cpu"):
            return {"device": CUDA, "is_cuda": True, "is_cpu": False}[name]
        if marked and function in (Tensor.numpy, Tensor.__array__):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if marked and function is Tensor.tolist:
            card.wait("tolist")
        if function is Tensor.pin_memory:
            assert not marked, "only CPU tensors can be pinned"
            _storage(pinned := args[0].clone()).pinned = True
            return pinned
        if function in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return self._moved(function, *args, **kwargs)
        if function in (torch._C._nn._parse_to, torch.device):
            return function(*args, **kwargs)

        wanted, earlier = kwargs.get("device"), card.making
        is_backward = function in (Tensor.backward, torch.autograd.backward, torch.autograd.grad)
        to_gpu = _is_cuda(wanted) if wanted else any(map(on_gpu, _tensors(args, kwargs)))
        card.making = None if is_backward else CUDA if to_gpu else CPU
        try:
            if to_gpu and function in (torch.tensor, torch.as_tensor):
                made = function(*args, **kwargs | {"device": CPU})
                return made if on_gpu(made) else _Copy.apply(made, card, True)
            return function(*args, **kwargs | ({"device": CPU} if _is_cuda(wanted) else {}))
        finally:
            card.making = earlier

    def _moved(self, function, tensor, *args, **kwargs):
        if function is not Tensor.to:
            args, kwargs = (CUDA if function is Tensor.cuda else CPU,), {}
        if args and isinstance(args[0], Tensor):
            args = (CUDA if on_gpu(args[0]) else CPU, args[0].dtype, *args[1:])
        device, _, non_blocking, _ = torch._C._nn._parse_to(
            *args, **{key: value for key, value in kwargs.items() if key != "copy"}
        )
        if device and _is_cuda(device) != on_gpu(tensor):
            is_pinned = hasattr(_storage(tensor), "pinned")
            tensor = _Copy.apply(tensor, self.card, not (non_blocking and is_pinned))
        args, kwargs = tree_map(lambda value: CPU if _is_cuda(value) else value, (args, kwargs))
        return tensor.to(*args, **kwargs)


class _Operators(TorchDispatchMode):
    """What the card would run, backward passes included."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self._run(operator, args, kwargs or {})

    def _run(self, operator, args, kwargs):
        card, kind, given = self.card, operator.overloadpacket, _tensors(args, kwargs)
        here = any(map(on_gpu, given)) if given else card.making != CPU
        rng = next((x for x in _leaves([args, kwargs]) if isinstance(x, CpuGenerator)), None)
        if rng is not None and (rng._cdata in card.generators) != here:
            raise RuntimeError(f"Expected a '{'cuda' if here else 'cpu'}' generator for {operator}")
        if not here:
            return operator(*args, **kwargs)
        self._check_devices(operator, args, given)

        if rng is None and torch.Tag.nondeterministic_seeded in operator.tags:
            with _as_default(card.default_generator):
                result = operator(*args, **kwargs)
        else:
            result = operator(*args, **kwargs)
        if kind in READS or (kind in INDEXING and any(t.dtype == torch.bool for t in given[1:])):
            card.wait(kind.__name__)
        if not (operator.is_view or kind in FREE or operator.namespace != "aten"):
            card.launches[kind.__name__] += 1
        for tensor in _tensors(result) if kind is not aten.copy_ else ():
            card.hold(tensor)
        return result

    def _check_devices(self, operator, args, given):
        kind = operator.overloadpacket
        on_host = [tensor for tensor in given if not on_gpu(tensor) and tensor.ndim]
        if kind is aten.copy_ and on_gpu(args[0]) != on_gpu(args[1]):
            self.card.wait("copy_")
        elif kind in INDEXING and on_host and on_gpu(args[0]):
            self.card.wait("indices from the host")
        elif on_host and kind is not aten.set_:
            raise RuntimeError(f"Expected all tensors to be on the same device in {operator}")


@contextmanager
def _as_default(rng):
    """Lends a generator's state to operators that take none."""
    usual = torch.default_generator.get_state()
    torch.default_generator.set_state(CpuGenerator.get_state(rng))
    yield
    CpuGenerator.set_state(rng, torch.default_generator.get_state())
    torch.default_generator.set_state(usual)


def _generator_class(card):
    class Generator(CpuGenerator):
        def __new__(cls, device="cpu"):
            return super().__new__(cls) if _is_cuda(device) else CpuGenerator()

        def __init__(self, device):
            card.generators[self._cdata] = self

        device = CUDA

        def get_state(self):
            """Of another length than a CPU's, as on CUDA."""
            return torch.cat([super().get_state(), torch.zeros(1, dtype=torch.uint8)])

        def set_state(self, state):
            return super().set_state(state[:-1].clone())

    return Generator


@contextmanager
def simulated_gpu(memory=16 * 10**9):
    """Gives the card. Make generators as `torch.Generator(device)`, which is what is replaced."""
    card, group = Card(memory), torch._C._group_tensors_by_device_and_dtype
    generator = _generator_class(card)
    card.default_generator = generator(CUDA)

    def grouped(*args):
        found = group(*args).items()
        return {(_tensors(lists)[0].device, dtype): lists for (_, dtype), lists in found}

    cuda = {
        "is_available": lambda: True,
        "is_initialized": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": lambda _: None,
        "empty_cache": lambda: None,
        "synchronize": lambda _=None: None,
        "is_current_stream_capturing": lambda: False,
        "get_device_properties": lambda _: card,
        "get_rng_state": lambda _=None: card.default_generator.get_state(),
        "max_memory_allocated": lambda _=None: card.peak,
        "set_sync_debug_mode": lambda mode: setattr(card, "warns", mode == "warn"),
        "default_generators": (card.default_generator,),
        "get_device_name": lambda _: card.name,
    }
    autocast, is_enabled = torch.autocast, torch.is_autocast_enabled
    as_on_cpu = {
        "autocast": lambda _, *args, **kwargs: autocast("cpu", *args, **kwargs),
        "is_autocast_enabled": lambda _=None: is_enabled("cpu"),
    }
    with ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(torch.cuda, **cuda))
        stack.enter_context(mock.patch("torch.Generator", generator))
        stack.enter_context(mock.patch("torch._C._group_tensors_by_device_and_dtype", grouped))
        stack.enter_context(mock.patch.multiple(torch, **as_on_cpu))
        stack.enter_context(_Operators(card))
        stack.enter_context(_Functions(card))
        yield card
