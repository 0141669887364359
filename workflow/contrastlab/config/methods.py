"""The names of methods, and what each stands for."""

import re
from typing import Literal

from pydantic import Field

from contrastlab.config.custom import CustomFunction
from contrastlab.config.sections import Section, suggest

ViewName = Literal["previous", "neighbours", "member", "balanced", "noise", "augmented", "own"]

REFERENCE = "stdim_c"
"""What the paper compares every method with."""
BASELINES = ("supervised", "random_cnn", "majority")


class Recipe(Section):
    """How an encoder is pretrained."""

    views: ViewName
    ratio: float | None
    local_local: bool
    own: CustomFunction | None = Field(default=None, exclude_if=lambda own: own is None)


FIXED = {
    "stdim_c": Recipe(views="previous", ratio=None, local_local=True),
    "stdim_r": Recipe(views="member", ratio=None, local_local=True),
    "amdim": Recipe(views="augmented", ratio=None, local_local=True),
    "bvsdim_consecutive": Recipe(views="neighbours", ratio=None, local_local=False),
}
WITH_RATIO = re.compile(r"(bvsdim(_noise)?_gl(_ll)?)_(\d*\.?\d+)")


def at_ratio(stem: str, ratio: float) -> str:
    return f"{stem}_{ratio:.2f}" if round(ratio, 2) == ratio else f"{stem}_{ratio}"


def method_name(given: str) -> str:
    """The one spelling of a method, so that 0.8 and 0.80 share their runs."""
    name = re.sub(r"^(st|bvs)_dim", r"\1dim", given.strip().lower().replace("-", "_"))
    if name in (*FIXED, *BASELINES):
        return name
    if not (match := WITH_RATIO.fullmatch(name)):
        known = [*FIXED, "bvsdim_gl_0.70", "bvsdim_gl_ll_0.80", "bvsdim_noise_gl_ll_0.80"]
        raise ValueError(f"unknown method; {suggest(name, [*known, *BASELINES])}")
    if not 0.5 <= float(match[4]) <= 1:
        raise ValueError("the ratio at the end of the name must be from 0.5 to 1")
    return at_ratio(match[1], float(match[4]))


def recipe(method: str) -> Recipe:
    if match := WITH_RATIO.fullmatch(method):
        views: ViewName = "noise" if match[2] else "balanced"
        return Recipe(views=views, ratio=float(match[4]), local_local=bool(match[3]))
    return FIXED[method]
