"""The section `datasets` of a config: where a user's data is, and how to read it."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, JsonValue, model_validator

from contrastlab.config.sections import Section
from contrastlab.config.values import Interval, Text, UserPath

SOURCES = ("gym", "episodes", "images", "video", "minari")
ARRAY_SUFFIXES = (".npz", ".npy", ".h5", ".hdf5")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ogv", ".wmv")


def _layout(given: str) -> str:
    layout = re.sub(r"[\s,()]", "", given.upper())
    if not re.fullmatch("N?T(HWC?|CHW)", layout):
        raise ValueError(
            "name the frames' axes, as in NTHWC, THWC, NTCHW or THW: N is episodes, T time, "
            "H height, W width and C channels"
        )
    return layout


class ArrayKeys(Section):
    frames: Text | None = None
    actions: Text | None = None
    states: Text | None = None


class Reading(Section):
    """What a file of arrays does not say itself. None leaves it to the names and shapes."""

    keys: ArrayKeys = ArrayKeys()
    layout: Annotated[str, AfterValidator(_layout)] | None = None
    actions: Literal["discrete", "continuous", "none"] | None = None
    action_timing: Literal["after_frame", "before_frame"] | None = None


class CustomDataset(Reading):
    gym: str | None = None
    options: dict[str, JsonValue] = {}  # noqa: RUF012
    warmup: Interval = (1, 11)
    episodes: UserPath | None = None
    test: UserPath | None = None
    images: UserPath | None = None
    video: UserPath | None = None
    minari: Text | None = None

    @property
    def file(self) -> Path:
        """The file or folder. Not available for a Gym environment."""
        found = (
            minari_folder(self.minari)
            if self.minari
            else self.episodes or self.images or self.video
        )
        assert found is not None
        return found

    @property
    def reading(self) -> Reading:
        return Reading(**{key: getattr(self, key) for key in Reading.model_fields})

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(given := [key for key in SOURCES if getattr(self, key) is not None]) != 1:
            raise ValueError(f"give one of {', '.join(SOURCES)}")
        goes_with = {"options": ["gym"], "warmup": ["gym"], "test": ["episodes", "video", "minari"]}
        goes_with |= {key: ["episodes", "minari"] for key in Reading.model_fields}
        for key, sources in goes_with.items():
            if (
                getattr(self, key) != type(self).model_fields[key].default
                and given[0] not in sources
            ):
                raise ValueError(f"{key} goes only with {' or '.join(sources)}")
        if self.images and self.images.is_file():
            raise ValueError(f"images must be a folder, and {self.images} is not one")
        if self.minari and not self.file.is_dir():
            raise ValueError(f"{self.file} does not exist: run minari download {self.minari}")
        if self.warmup[0] < 1:
            raise ValueError("the first observation needs a step of warm-up")
        return self


def minari_folder(name: str) -> Path:
    """Returns where Minari keeps a data set. Importing it to ask would slow every job."""
    return Path(os.getenv("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser() / name
