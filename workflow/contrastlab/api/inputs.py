"""Turns the arguments of the public functions into what the package works with."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import torch

from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.schema import Settings
from contrastlab.config.sources import normalized
from contrastlab.data.episodes import Episodes
from contrastlab.data.pixels import resized, to_grey_screen
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, dataset_by_name, default_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.training.device import CPU, choose_device
from contrastlab.training.plugins import describe

PathName = str | PathLike[str]


def require_episodes(given: object) -> None:
    if not isinstance(given, Episodes):
        raise ContrastlabError(
            f"expected Episodes, from collect or read_episodes, and got {describe(given)}"
        )


def settings_of(given: dict[str, Any]) -> Settings:
    return load_settings(PROJECT, normalized(given)).settings


def device_of(settings: Settings) -> torch.device:
    """Threads are left as the caller has set them."""
    if settings.device == "cpu":
        return CPU
    return choose_device(settings.device, torch.get_num_threads(), settings.gpu_use)


def dataset_of(episodes: Episodes, settings: Settings) -> Dataset:
    """Returns the network and training settings of a built-in data set, or the defaults."""
    if episodes.about.keys() & {"rules", "immovable", "gravity"}:
        return dataset_by_name(Plan(settings), episodes.about["dataset"])
    return default_dataset(settings, "custom", {"train": ""})


def fitted(episodes: Episodes, size: tuple[int, int], grey: bool = False) -> Episodes:
    """Returns the episodes with frames of this size."""
    fit = to_grey_screen if grey else resized
    if episodes.frames.shape[1:] == fit(episodes.frames[0], size).shape:
        return replace(episodes, frames=np.ascontiguousarray(episodes.frames))
    return replace(episodes, frames=np.stack([fit(frame, size) for frame in episodes.frames]))
