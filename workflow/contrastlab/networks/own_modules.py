"""A user's torch modules inside a model, and how a saved model finds their classes again.

A file of weights names each class, and never holds or runs code. The class must already be
defined in the process that loads the file.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from contrastlab.errors import ContrastlabError
from contrastlab.training.plugins import describe, unbound

ModuleClass = Callable[..., nn.Module]
"""A subclass of torch.nn.Module, or a functools.partial of one with keyword options."""
TRIAL_ROWS = 7  # unlike any other size, so that swapped axes show


def class_record(given: ModuleClass) -> dict[str, Any]:
    """Returns what a file stores of the class: its module, name and options."""
    found = unbound(given)
    has_positional = isinstance(given, partial) and given.args
    if not (isinstance(found, type) and issubclass(found, nn.Module)) or has_positional:
        raise ContrastlabError(
            f"expected a subclass of torch.nn.Module, with any options bound by name, and got "
            f"{describe(found)}: give the class, not an instance or a function"
        )
    options = given.keywords if isinstance(given, partial) else {}
    return {"module": found.__module__, "name": found.__qualname__, "options": dict(options)}


def find_class(record: Mapping[str, Any], source: str) -> ModuleClass:
    """Returns the latest class of that name. It may have moved into or out of a script."""
    module, name = record["module"], record["name"]
    if module.startswith("contrastlab.methods."):
        import_module(module)
    named = [one for one in module_classes() if one.__qualname__ == name]
    found = [one for one in named if one.__module__.rpartition(".")[2] == module.rpartition(".")[2]]
    found = found or [one for one in named if one.__module__ == "__main__"]
    if module == "__main__":
        found = found or [o for o in named if not o.__module__.startswith(("torch", "contrastlab"))]
    if not found:
        raise ContrastlabError(
            f"{source} needs the class {name}, from {module}: import or define it before loading"
        )
    return partial(found[-1], **record["options"])


def module_classes(parent: type[nn.Module] = nn.Module) -> Iterator[type[nn.Module]]:
    for child in parent.__subclasses__():
        yield child
        yield from module_classes(child)


def require_defined(records: Iterable[Mapping[str, Any]], defined: Container[type]) -> None:
    for record in records:
        if unbound(find_class(record, "the model")) not in defined:
            raise ContrastlabError(
                f"define or import {record['name']} at the top level of the file, so that the "
                "trained model can be loaded"
            )


def output_shape(
    module: nn.Module,
    inputs: list[Tensor],
    task: str,
    dimensions: Container[int] = (2, 3),
    expected: tuple[int, ...] | None = None,
) -> torch.Size:
    """Tries the module on `inputs`, which also sizes its lazy layers. `task` begins the error."""
    with torch.no_grad():
        output = module.eval()(*inputs)
    module.train()
    fits = isinstance(output, Tensor) and output.is_floating_point() and output.ndim in dimensions
    if not (fits and len(output) == TRIAL_ROWS and expected in (None, output.shape)):
        given = " and ".join(str(tuple(one.shape)) for one in inputs)
        wanted = f"expected {expected} and " if expected else ""
        raise ContrastlabError(f"{task}: given {given}, {wanted}got {describe(output)}")
    if not output.isfinite().all():
        raise ContrastlabError(f"{task}: expected finite numbers, and got NaN or infinity")
    return torch.Size(output.shape)
