"""The section `datasets` of a config: where a user's data is, and how to read it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, JsonValue, model_validator

from contrastlab.config.experiment_methods import Function
from contrastlab.config.sections import Section
from contrastlab.config.values import (
    Count,
    DistinctList,
    Interval,
    NonNegativeInt,
    SmallCount,
    Text,
    UserPath,
    as_list,
)
from contrastlab.storage.contents import files_in

SOURCES = ("gym", "episodes", "images", "video", "minari")
ARRAY_SUFFIXES = (".npz", ".npy", ".h5", ".hdf5")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ogv", ".wmv")
LEROBOT_INFO = "meta/info.json"
KINDS = {"episodes": ARRAY_SUFFIXES, "video": VIDEO_SUFFIXES, "images": IMAGE_SUFFIXES}


def _layout(given: str) -> str:
    layout = re.sub(r"[\s,()]", "", given.upper())
    if not re.fullmatch("(N?T|TN)(HWC?|CHW)", layout):
        raise ValueError(
            "name the frames' axes, as in NTHWC, TNHWC, THWC, NTCHW or THW: N is episodes or "
            "environments, T time, H height, W width and C channels"
        )
    return layout


def _black_and_white(given: tuple[float, float]) -> tuple[float, float]:
    if given[0] >= given[1]:
        raise ValueError("give the value of black, and then the higher one of white")
    return given


def _grey_or_colour(given: tuple[int, ...]) -> tuple[int, ...]:
    if len(given) not in (1, 3):
        raise ValueError("give one grey channel, or those of red, green and blue")
    return given


def _height_and_width(given: Any) -> Any:
    """One number stands for a square, and text such as 84x84 for two numbers."""
    sides = re.split(r"\s*[x,\u00d7]\s*", given) if isinstance(given, str) else as_list(given)
    return [*sides] * 2 if len(sides) == 1 else sides


class ArrayKeys(Section):
    frames: Text | None = None
    actions: Text | None = None
    states: Text | None = None
    rewards: Text | None = None
    starts: Text | None = None
    ends: Text | None = None
    continues: Text | None = None
    episode_ids: Text | None = None
    steps: Text | None = None
    mask: Text | None = None
    lengths: Text | None = None


class Reading(Section):
    """What a source does not say itself. Where one is needed and missing, a Doubt is raised."""

    read_as: Literal["episodes", "video", "images"] | None = None
    keys: ArrayKeys = ArrayKeys()
    skip: Annotated[tuple[Text, ...], BeforeValidator(as_list)] = ()
    layout: Annotated[str, AfterValidator(_layout)] | None = None
    autoreset: Literal["same_step", "next_step", "none"] | None = None
    black_frames: Literal["keep", "padding"] | None = None
    actions: Literal["discrete", "continuous", "none"] | None = None
    action_count: Count | None = None
    action_timing: Literal["after_frame", "before_frame"] | None = None
    pixel_range: (
        Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_black_and_white)] | None
    ) = None
    encoder_channels: (
        Annotated[DistinctList[NonNegativeInt], AfterValidator(_grey_or_colour)] | None
    ) = None
    read_again: bool = False
    """Only gives the data a new name, for when an earlier release has misread it."""
    short_episodes: Literal["skip"] | None = None
    labels: dict[Text, Literal["classes", "exact_words", "numbers", "skip"]] = {}  # noqa: RUF012


class CustomDataset(Reading):
    gym: str | None = None
    options: dict[str, JsonValue] = {}  # noqa: RUF012
    warmup: Interval = (1, 11)
    episodes: UserPath | None = None
    test: UserPath | None = None
    images: UserPath | None = None
    video: UserPath | None = None
    minari: Text | None = None

    # With None, these are those of the papers' Atari data, at the preset.
    train_episodes: Annotated[Count, Field(ge=2)] | None = None
    test_episodes: Count | None = None
    steps: Annotated[Count, Field(ge=2)] | None = None
    pool: Annotated[Count, Field(ge=2)] | None = None
    pretraining_frames: Count | None = None
    probing_frames: Count | None = None

    size: Annotated[tuple[SmallCount, SmallCount], BeforeValidator(_height_and_width)] | None = None
    """For a method that takes native frames."""
    objects: SmallCount | None = None
    """If an action moves one of so many objects."""
    goal_radius: Annotated[FiniteFloat, Field(ge=0)] | None = None
    success: Function | None = None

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
        """How it is read. The key that names a folder decides which of its files are."""
        given = {key: getattr(self, key) for key in Reading.model_fields}
        kind = next((key for key in KINDS if getattr(self, key)), None)
        return Reading.model_validate(given | {"read_as": self.read_as or kind})

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(given := [key for key in SOURCES if getattr(self, key) is not None]) != 1:
            raise ValueError(f"give one of {', '.join(SOURCES)}")
        goes_with = {"options": ["gym"], "warmup": ["gym"], "test": ["episodes", "video", "minari"]}
        goes_with |= {key: ["episodes", "minari"] for key in Reading.model_fields}
        goes_with |= {"labels": ["images"], "pixel_range": ["episodes", "minari", "images"]}
        goes_with |= {"short_episodes": ["episodes", "minari", "video"], "read_as": [*KINDS]}
        goes_with |= {f"{split}_episodes": ["gym"] for split in ("train", "test")}
        goes_with |= {f"{purpose}_frames": ["gym"] for purpose in ("pretraining", "probing")}
        goes_with |= {"goal_radius": ["gym"], "success": ["gym"]}
        goes_with |= {"read_again": [*KINDS, "minari"]}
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
        if self.success and self.goal_radius is not None:
            raise ValueError("give either success or goal_radius")
        if self.warmup[0] < 1:
            raise ValueError("the first observation needs a step of warm-up")
        return self


BUILT_IN: dict[str, CustomDataset] = {
    "two_rooms": CustomDataset(
        gym="contrastlab.worlds.two_rooms:contrastlab/TwoRooms-v0", goal_radius=6
    ),
}
"""The data sets of worlds/. An entry of the user's with the same name replaces one."""


def minari_folder(name: str) -> Path:
    """Returns where Minari keeps a data set. Importing it to ask would slow every job."""
    return Path(os.getenv("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser() / name


def files_by_kind(files: Sequence[Path]) -> dict[str, list[Path]]:
    found = {kind: [f for f in files if f.suffix.lower() in ends] for kind, ends in KINDS.items()}
    return {kind: those for kind, those in found.items() if those}


def usual_kind(path: Path) -> str:
    """Returns the kind that most of its files are. A result's name leaves that one out."""
    found = {} if is_lerobot(path) else files_by_kind(files_in(path) if path.is_dir() else [path])
    return max(found, key=lambda kind: len(found[kind]), default="episodes")


def is_lerobot(folder: Path) -> bool:
    return (info := folder / LEROBOT_INFO).is_file() and b"codebase_version" in info.read_bytes()
