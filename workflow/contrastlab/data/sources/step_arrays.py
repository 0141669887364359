"""Reads arrays by row and step, whichever of their axes those are."""

import math
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.data.sources.array_files import with_rows_first
from contrastlab.data.sources.array_roles import Roles
from contrastlab.data.sources.axes import fits, leading_shapes, sizes_of
from contrastlab.errors import ContrastlabError

MAX_EPISODE_GB = 4
MAX_STEP_SIZE = 65_536  # numbers in an action or a state


class StepArrays:
    """A row is an episode or an environment, or else all of one long array."""

    def __init__(self, roles: Roles, layout: str) -> None:
        self.roles, self.arrays, self.layout = roles, roles.arrays, layout
        self.sizes, self.has_rows = sizes_of(roles, layout), "N" in layout
        self.rows, self.time = self.sizes.get("N", 1), self.sizes["T"]
        self._lead, self._time_first = 1 + self.has_rows, layout.startswith("TN")
        self._swapped: dict[str, Any] = {}

    def frames_of(self, key: str) -> Callable[[int, slice], NDArray[Any]]:
        array, axes = self.arrays[key], "T" + self.layout.lstrip("NT")

        def read(row: int, span: slice) -> NDArray[Any]:
            values = (span.stop - span.start) * math.prod(array.shape[1 - len(axes) :])
            if (size := values * array.dtype.itemsize / 1e9) > MAX_EPISODE_GB:
                raise ContrastlabError(
                    f"an episode would fill {size:,.0f} GB, and the limit is {MAX_EPISODE_GB}: cut "
                    "it up, or mark its parts in an array is_first"
                )
            frames = self._read(key, row, span)
            return frames[:, None] if axes == "THW" else np.moveaxis(frames, axes.index("C"), 1)

        return read

    def per_step(self, key: str | None, row: int, span: slice, whole: bool = False) -> Any:
        """Returns one episode's part of an array, as (steps, size)."""
        if key is None:
            return None
        self._check_steps(key, whole)
        if (size := math.prod(self.arrays[key].shape[self._lead :])) > MAX_STEP_SIZE:
            raise ContrastlabError(
                f"{key} has {size:,} numbers a step; the limit is {MAX_STEP_SIZE:,}"
            )
        values = self._read(key, row, span)
        return values.reshape(len(values), size)

    def is_series(self, key: str, kinds: str = "biuf") -> bool:
        array = self.arrays[key]
        is_single = math.prod(array.shape[self._lead :]) == 1
        return is_single and _kind(array) in kinds and fits(array, self.sizes)

    def series(self, key: str, whole: bool = False) -> NDArray[Any]:
        """Returns an array with one value a step, as (rows, time)."""
        self._check_steps(key, whole, "biufSU")
        if not self.is_series(key, "biufSU"):
            raise ContrastlabError(f"{self.roles.shown(key)} must have one value a step")
        values: NDArray[Any] = self.arrays[key][:]
        values = values.astype(bytes) if values.dtype.hasobject else values
        steps = self.steps_of(key)
        return (
            values.reshape(steps, self.rows).T
            if self._time_first
            else values.reshape(self.rows, steps)
        )

    def steps_of(self, key: str | None) -> int:
        return int(self.arrays[str(key)].shape[self.layout.index("T")])

    def _check_steps(self, key: str, whole: bool, kinds: str = "biuf") -> None:
        """`whole` asks for a value at each frame, where one for each transition will not do."""
        array, fitting = self.arrays[key], leading_shapes(self.sizes)[whole:]
        if array.shape[: self._lead] not in fitting or _kind(array) not in kinds:
            raise ContrastlabError(
                f"{self.roles.shown(key)} must be numbers whose shape starts with "
                f"{' or '.join(map(str, fitting))}, as {self.roles.shown(self.roles.frames)} is "
                f"read as {self.layout}. If that is wrong, give `layout`"
            )

    def _read(self, key: str, row: int, span: slice) -> NDArray[Any]:
        array = self.arrays[key]
        if self._time_first:
            array = self._swapped[key] = self._swapped.get(key) or with_rows_first(array)
        values: NDArray[Any] = array[row, span] if self.has_rows else array[span]
        return values


def _kind(array: Any) -> str:
    return "S" if h5py.check_string_dtype(array.dtype) else str(array.dtype.kind)
