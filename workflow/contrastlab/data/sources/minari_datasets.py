"""Reads and writes Minari data sets, through Minari."""

import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from contrastlab.config.datasets import minari_folder
from contrastlab.data.episodes import Episodes
from contrastlab.data.sources.array_files import Record, Records
from contrastlab.data.sources.known_formats import ALL, KnownFormat
from contrastlab.data.sources.source import import_extra
from contrastlab.errors import ContrastlabError, blaming

SPACES = {"observation_space", "action_space"}
PARTS = ("observations", "actions", "rewards", "infos")


def data_folder(path: Path) -> Path | None:
    """Returns the folder that Minari opens, if `path` is a data set or lies inside one."""
    for folder in (path / "data", path if path.is_dir() else path.parent):
        about = folder / "metadata.json"
        named = path.is_dir() or path.name in ("metadata.json", "main_data.hdf5")
        if named and about.is_file() and b"minari_version" in about.read_bytes():
            return folder
    return None


def opened(folder: Path) -> tuple[Records, KnownFormat]:
    minari = import_extra("minari", "minari")
    with blaming("Minari cannot read it"):
        # Minari would otherwise build the environment that the file names, running its code.
        if lacking := SPACES - json.loads((folder / "metadata.json").read_bytes()).keys():
            raise ValueError(f"metadata.json lacks {min(lacking)}, and its code is never run")
        space = (dataset := minari.MinariDataset(folder)).action_space
    rules: dict[str, Any] = {"skip": ALL}
    if is_discrete := isinstance(space, spaces.Discrete):
        rules |= {"action_count": int(space.n)}

    def each() -> Iterator[Record]:
        with blaming("Minari cannot read it"):
            for episode in dataset.iterate_episodes():
                parts = {name: getattr(episode, name) for name in PARTS}
                if is_discrete:
                    parts["actions"] = parts["actions"] - space.start
                elif not isinstance(space, spaces.Box):  # as for an environment
                    taken = iterate(batch_space(space, len(episode)), episode.actions)
                    parts["actions"] = np.array([spaces.flatten(space, one) for one in taken])
                yield f"episode {episode.id}", dict(_arrays(parts))

    rules["actions"] = "discrete" if is_discrete else "continuous"
    return each, KnownFormat("a Minari data set", rules)


def _arrays(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(tree, Mapping | tuple):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from _arrays(branch, f"{name}/{key}".lstrip("/"))
    elif isinstance(tree, np.ndarray):
        yield name, tree


def write_minari(name: str, episodes: Episodes) -> Path:
    """Writes each observation as one image, without loss, and returns the data set's folder."""
    minari = import_extra("minari", "minari")
    if minari_folder(name).exists():
        raise ContrastlabError(f"{minari_folder(name)} exists: choose another name")
    buffers, channels, height, width = [], *episodes.observation_shape
    for one in map(episodes.episode, range(len(episodes))):
        images = one.frames[one.observation_frames()[0]].reshape(-1, channels, height, width)
        observations: dict[str, Any] = {"image": images.transpose(0, 2, 3, 1)}
        if (states := one.observation_states()) is not None:
            observations["state"] = states[0].astype(np.float64)
        buffers.append(
            minari.data_collector.EpisodeBuffer(
                observations=observations,
                actions=one.observation_actions()[0],
                rewards=np.zeros(one.steps)
                if one.rewards is None
                else one.rewards[one.stack - 1 : -1],
                terminations=np.zeros(one.steps, bool),
                truncations=np.arange(one.steps) == one.steps - 1,
            )
        )
    seen: dict[str, Any] = {"image": spaces.Box(0, 255, (height, width, channels), np.uint8)}
    if episodes.states is not None:
        seen["state"] = spaces.Box(-np.inf, np.inf, episodes.states.shape[1:], np.float64)
    count = episodes.action_count
    try:
        # Minari warns of each detail that is not given, such as an author's email.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            minari.create_dataset_from_buffers(
                name,
                buffers,
                observation_space=spaces.Dict(seen),
                action_space=spaces.Box(-np.inf, np.inf, (count,))
                if episodes.continuous
                else spaces.Discrete(count),
                jpeg_encoding=False,
            )
    except (TypeError, ValueError) as error:
        raise ContrastlabError(
            f"Minari cannot write {name}, which should be like mine/walks-v0: {error}"
        ) from error
    return minari_folder(name)
