"""Compiles loops with Numba, which brings its own compiler and caches what it makes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Sums may be reordered, to use vector instructions. NaN and infinity still spread."""
    options = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    return cast(Function, options(function))
