"""Tells which arrays hold the frames, actions, states and rewards, and which mark episodes."""

import re
from collections.abc import Mapping
from typing import Any

from contrastlab.config.datasets import Reading
from contrastlab.data.doubts import Choice, Doubt
from contrastlab.data.sources.source import some
from contrastlab.errors import ContrastlabError

# Names are compared in lower case, without a final s.
NAMES = {
    "frames": "frame ob observation image img pixel rgb video arr_0",
    "actions": "action act",
    "states": "state state_id",
    "rewards": "reward rew",
}
FLAGS = {
    "starts": "is_first first episode_start",
    "ends": "is_last is_terminal done terminal termination terminated timeout truncation truncated",
}
MARKERS = (*FLAGS, "continues", "episode_ids", "steps", "mask", "lengths")
MOST_CHOICES = 12
NEXT = re.compile(r"(?i)^next[_/.]|_next$")


class Roles:
    """The arrays of one file or group, by what they are for."""

    def __init__(self, arrays: Mapping[str, Any], reading: Reading) -> None:
        self.arrays, self._reading = arrays, reading
        given = {role: key for role, key in reading.keys if key}
        for role, key in given.items():
            if key not in arrays:
                raise ContrastlabError(f"there is no array {key} for keys.{role}. {self._all()}")
        taken = {*given.values(), *reading.skip}
        self._free = [key for key in arrays if key not in taken and not NEXT.search(key)]
        self.keys = {role: given.get(role) or self._found(role) for role in NAMES}
        self.markers = {key: role for role, key in given.items() if role in MARKERS}
        # If one flag of an end is on first frames, so are the others.
        ends = "starts" if plain(given.get("starts", "")) in FLAGS["ends"].split() else "ends"
        flags = [key for key in self._free if arrays[key].shape and "*" not in reading.skip]
        for role, names in zip(("starts", ends), FLAGS.values(), strict=True):
            self.markers |= {key: role for key in flags if plain(key) in names.split()}
        self.splits = [key for key in self._free if plain(key) == "split"]
        for key in (
            key
            for role, key in self.keys.items()
            if key and role != "rewards" and arrays[key].dtype.hasobject
        ):
            raise ContrastlabError(
                f"{key} holds Python objects, as when episodes differ in length, and those are "
                "never loaded: save a .npz of plain arrays for each episode, in one folder"
            )
        self.frames = self.keys["frames"] or self._only_images()
        self.keys["frames"] = self.frames
        states, following = self.keys["states"], self.following(self.frames)
        if states and following and not self.following(states):
            self._choose(states, following)

    def following(self, key: str | None) -> str | None:
        """Returns the array that holds the same values, one action later."""
        alike = next(
            (names.split() for names in NAMES.values() if plain(str(key)) in names.split()), []
        )
        for name in self.arrays if key else ():
            base = NEXT.sub("", name)
            is_alike = (
                plain(base) in alike and self.arrays[name].shape == self.arrays[str(key)].shape
            )
            is_its_own = base == key or (is_alike and base not in self.arrays)
            if base != name and is_its_own and name not in self._reading.skip:
                return name
        return None

    def unused(self) -> list[str]:
        named = self.keys.values()
        used = {*self.markers, *self.splits, *named, *map(self.following, named)}
        return [key for key in self.arrays if key not in used]

    def unexplained(self) -> list[str]:
        """Returns the unused arrays that neither the format nor the user has said to skip."""
        skip = self._reading.skip
        return [] if "*" in skip else [key for key in self.unused() if key not in skip]

    def require_actions(self) -> None:
        """Without actions a world model learns something else, so none is not assumed."""
        if self.keys["actions"] or self._reading.actions == "none":
            return
        if self._reading.actions or set(self.unused()) - set(self._reading.skip):
            choices = [*self._choices("actions", self.unused()), ("actions", "none", "it has none")]
            raise Doubt("no array is named as actions", choices)

    def shown(self, key: str) -> str:
        return f"{key} ({self.arrays[key].dtype}, shape {self.arrays[key].shape})"

    def _choose(self, states: str, following: str) -> None:
        """Each last frame lacks a state, so one of the two must go. An encoder needs the states."""
        skip = self._reading.skip
        if "*" not in skip:
            raise Doubt(
                f"it has {following}, and no next_{states}",
                [
                    ("skip", [*skip, following], "leave out each episode's last frame"),
                    ("skip", [*skip, states], "leave out the states"),
                ],
            )
        if self._reading.keys.states or self._reading.actions == "none":
            self._reading = self._reading.model_copy(update={"skip": (*skip, following)})
        else:
            self.keys["states"] = None

    def _found(self, role: str) -> str | None:
        found = [key for key in self._free if plain(key) in NAMES[role].split()]
        found = [role] if role in found else found
        if role == "frames" and found:  # an observation may be a vector, beside an image
            most = max(len(self.arrays[key].shape) for key in found)
            found = [key for key in found if len(self.arrays[key].shape) == most]
        if len(found) > 1 and (role, self._reading.actions) != ("actions", "none"):
            raise Doubt(f"{' or '.join(found)} could be the {role}", self._choices(role, found))
        return found[0] if found else None

    def _only_images(self) -> str:
        """A known format may give its cameras any names."""
        images = [key for key in self._free if len(self.arrays[key].shape) > 2]
        if not images:
            raise ContrastlabError(f"no array is named as frames, or holds images. {self._all()}")
        if len(images) > 1 or "*" not in self._reading.skip:
            doubt = "no array is named as frames, so the camera is unclear"
            doubt += ". If these are episodes or splits, save each as a .npz" * (len(images) > 1)
            raise Doubt(doubt, self._choices("frames", images))
        return images[0]

    def _choices(self, role: str, keys: list[str]) -> list[Choice]:
        return [(f"keys.{role}", key, self.shown(key)) for key in keys[:MOST_CHOICES]]

    def _all(self) -> str:
        return f"It has {some(list(map(self.shown, self.arrays)), MOST_CHOICES) or 'no array'}"


def plain(key: str) -> str:
    return key.rpartition("/")[2].strip().lower().removesuffix("s")


def is_of_steps(key: str) -> bool:
    return plain(key) in " ".join([NAMES["actions"], *FLAGS.values()]).split()
