"""Tells which axes of the frames are episodes, time, height, width and channels."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.doubts import Doubt
from contrastlab.data.episodes import MAX_CHANNELS
from contrastlab.data.sources.array_roles import Roles
from contrastlab.errors import ContrastlabError

LAYOUTS = {
    3: ("THW",),
    4: ("THWC", "TCHW", "NTHW", "TNHW"),
    5: ("NTHWC", "NTCHW", "TNHWC", "TNCHW"),
}
WORDS = {
    "N": "episodes or environments",
    "T": "steps",
    "H": "rows",
    "W": "columns",
    "C": "channels",
}
USUAL_CHANNELS = (1, 2, 3, 4, 6, 8, 9, 12)
CLEARLY = 1.5  # times more change between two frames than between two others
NOTICEABLY = 1.15
SAMPLED = 4  # rows, and columns


def sizes_of(roles: Roles, layout: str) -> dict[str, int]:
    shape = roles.arrays[roles.frames].shape
    sizes = dict(zip(layout, shape, strict=False))
    if len(layout) != len(shape) or sizes.get("C", 1) > MAX_CHANNELS or 0 in shape:
        raise ContrastlabError(
            f"{roles.shown(roles.frames)} does not fit the layout {layout}, with 1 to "
            f"{MAX_CHANNELS} channels: give `layout`"
        )
    return sizes


def leading_shapes(sizes: dict[str, int]) -> list[tuple[int, ...]]:
    """Returns how an array may start that has a value for each transition, or for each frame."""
    lead = [axis for axis in sizes if axis in "NT"]
    return [tuple(sizes[axis] - less * (axis == "T") for axis in lead) for less in (1, 0)]


def fits(array: Any, sizes: dict[str, int]) -> bool:
    return any(array.shape[: len(lead)] == lead for lead in leading_shapes(sizes))


def layout_of(roles: Roles, is_vector_log: bool) -> str:
    """Returns the only layout that fits. Episodes come before time, unless that is in doubt."""
    frames = roles.arrays[roles.frames]
    every = {
        one: dict(zip(one, frames.shape, strict=True)) for one in LAYOUTS.get(len(frames.shape), ())
    }
    left = {
        layout: sizes
        for layout, sizes in every.items()
        if min(sizes["H"], sizes["W"]) > 4 and sizes.get("C", 1) <= MAX_CHANNELS
    }
    if not left or 0 in frames.shape:
        raise ContrastlabError(
            f"frames are images, with axes for time, height and width, and these have shape "
            f"{frames.shape}: name another array with keys: {{frames: NAME}}, or give `layout`"
        )
    keys = [roles.keys["actions"], roles.keys["states"], *roles.markers]
    others = [roles.arrays[k] for k in keys if k and roles.markers.get(k) != "lengths"]

    def narrow(condition: Any) -> None:
        nonlocal left
        left = {layout: sizes for layout, sizes in left.items() if condition(sizes)} or left

    narrow(lambda sizes: all(fits(array, sizes) for array in others))
    narrow(lambda sizes: sizes.get("C", 1) in USUAL_CHANNELS)
    narrow(lambda sizes: sizes.get("C", 1) < min(sizes["H"], sizes["W"]) or sizes["C"] <= 4)
    narrow(lambda sizes: "N" in sizes and any(_needs_two_axes(one, sizes) for one in others))
    narrow(lambda sizes: sizes.get("C") in (1, 3))
    if len(left) == 2 and len({layout[2:] for layout in left}) == 1:
        first, second = left
        down, across = _changes_along_first_axes(frames)
        if is_vector_log and CLEARLY * down < across:
            return second
        is_open = _may_be_vector_log(roles) and not CLEARLY * across < down
        if not (is_open or NOTICEABLY * down < across):
            return first
    is_short = any(sizes["T"] == 3 for sizes in left.values())  # as if they were red, green, blue
    if len(left) > 1 or is_short:
        choices = [
            ("layout", layout, ", ".join(f"{size} {WORDS[axis]}" for axis, size in sizes.items()))
            for layout, sizes in left.items()
        ]
        hint = ". If the 3 are colours, put time before them" * is_short
        raise Doubt(
            f"the axes of {roles.shown(roles.frames)} may be {' or '.join(left)}{hint}", choices
        )
    return next(iter(left))


def change(before: NDArray[Any], after: NDArray[Any]) -> float:
    return float(np.abs(before.astype(np.float32) - after).mean())


def _needs_two_axes(array: Any, sizes: dict[str, int]) -> bool:
    """Whether it cannot be a vector for each step, whose size is the channels' by accident."""
    is_between = array.shape == leading_shapes(sizes)[0] and array.dtype.kind in "iu"
    return fits(array, sizes) and (len(array.shape) > 2 or is_between)


def _changes_along_first_axes(frames: Any) -> list[float]:
    """Returns how much frames change along each. They change less in time than between episodes."""
    rows, columns = frames.shape[:2]
    if min(rows, columns) < 2 or frames.dtype.kind not in "biuf":
        return [0, 0]
    # Not at the start, where all environments may look alike.
    top, left = (min(max(size - SAMPLED, 0) // 2, 20) for size in (rows, columns))
    sampled = range(top, min(top + SAMPLED, rows))
    block = np.stack([frames[row, left : left + SAMPLED] for row in sampled])
    return [
        float(np.median([change(*pair) for line in lines for pair in pairwise(line)]))
        for lines in (block.swapaxes(0, 1), block)
    ]


def _may_be_vector_log(roles: Roles) -> bool:
    """Whether, if episodes came first, some array could mark a border inside one."""
    lead = roles.arrays[roles.frames].shape[:2]
    if lead[1] <= 2 or any(
        roles.arrays[key].shape in (lead, (*lead, 1)) for key in roles.unexplained()
    ):
        return True
    marks = (roles.arrays[key] for key, role in roles.markers.items() if role != "lengths")
    inner = (one[:][:, 1:-1] for one in marks if len(one.shape) > 1)
    return any((one != one[:1, :1]).any() for one in inner)
