"""Recognises the formats of arrays that the field uses, each of which has rules of its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from contrastlab.config.datasets import Reading
from contrastlab.config.sources import overlay


class KnownFormat(NamedTuple):
    title: str
    rules: Mapping[str, Any] = {}
    """Keys of an entry of `datasets`. The user's own win over them."""
    pads_with_zero: bool = False
    """Whether its writers fill the action that an episode's first or last frame lacks with 0."""

    def applied_to(self, given: Reading) -> Reading:
        return Reading(**overlay(self.rules, given.model_dump(exclude_defaults=True)))


UNKNOWN = KnownFormat("")
GYMNASIUM = KnownFormat("a log of Gymnasium")
CRAFTER_ACTIONS = 17
ALL = ["*"]


def format_of(arrays: Mapping[str, Any], name: str) -> KnownFormat:
    """`name` is that of the file or group."""
    names = set(arrays)
    rules: dict[str, Any]
    if {"ep_len", "ep_offset"} <= names:
        keys = {"lengths": "ep_len"} | _named(names, frames="pixels", states="state")
        rules = {"keys": keys, "action_timing": "after_frame", "skip": ALL}
        return KnownFormat("stable-worldmodel's HDF5", rules)
    if "demo_" in name and "actions" in names and any(n.startswith("obs/") for n in names):
        # Its `dones` mark success, after which a demonstration goes on.
        rules = {"action_timing": "after_frame", "skip": ALL}
        return KnownFormat("robomimic's HDF5", rules)
    if {"image", "action", "achievement_collect_wood"} <= names and "is_first" not in names:
        rules = {"action_timing": "before_frame", "action_count": CRAFTER_ACTIONS, "skip": ALL}
        return KnownFormat("Crafter's episodes", rules)
    if "step_type" in names:
        rules = {"keys": {"steps": "step_type"}, "skip": ["discount"]}
        return KnownFormat("time steps of dm_env", rules, pads_with_zero=True)
    if (
        {"observation", "action", "discount"}
        <= names
        <= {"observation", "action", "discount", "reward"}
    ):
        axes = arrays["observation"].shape
        rules = {"layout": "TCHW"} if len(axes) == 4 and axes[1] < axes[3] else {}
        return KnownFormat("DrQ-v2's episodes", rules, pads_with_zero=True)
    if "is_first" in names and (names & {"is_last", "is_terminal"} or {"image", "reward"} <= names):
        return KnownFormat("episodes of Dreamer or RLDS", {"skip": ["discount"]}, True)
    if {"terminations", "truncations"} <= names or {"terminated", "truncated"} <= names:
        return GYMNASIUM
    return UNKNOWN


def _named(names: set[str], **roles: str) -> dict[str, str]:
    return {role: name for role, name in roles.items() if name in names}
