"""Makes episodes of named arrays, whatever their names, axes and types."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import splits_of
from contrastlab.config.sources import overlay
from contrastlab.data.doubts import Doubt
from contrastlab.data.episodes import Episodes, padded_actions, padded_rewards
from contrastlab.data.pixel_range import PixelRange
from contrastlab.data.sources.actions import ActionSurvey, between_frames
from contrastlab.data.sources.array_files import Records
from contrastlab.data.sources.known_formats import KnownFormat, format_of
from contrastlab.data.sources.recording import RawEpisode, Recording, black_at_the_end
from contrastlab.data.sources.source import Source, some
from contrastlab.errors import ContrastlabError


def open_arrays(
    kind: str, records: Records, reading: Reading, known: KnownFormat | None = None
) -> Source:
    """Reads twice, since the scale of pixels and the kind of actions depend on all episodes."""
    for name, arrays in records():
        with _named(name):
            known = known or format_of(arrays, name)
            first = Recording(arrays, reading, known)
            pixel_type = arrays[first.roles.frames].dtype.name
        break
    else:
        raise ContrastlabError("it holds no episode")
    rules, roles = first.reading, first.roles
    # Settled once, so that a short episode's shape cannot give it other axes than the rest.
    reading = reading.model_copy(update={"layout": first.layout})
    pixels, actions = PixelRange(rules.pixel_range), ActionSurvey(rules, known.pads_with_zero)
    lengths, origins, forms, state_type = [], [], set(), np.dtype(bool)
    padding, autoresets, rewards = 0, set(), set[bool | None]()
    for name, arrays in records():
        with _named(name):
            recording = Recording(arrays, reading, known)
            autoresets.add(recording.borders.autoreset)
            if recording.borders.autoreset == "next_step":
                actions.timing = actions.timing or "after_frame"
            for raw in recording.episodes():
                if pixels.wants(arrays[recording.roles.frames].dtype):
                    pixels.add(raw.frames())
                actions.add(raw.actions, raw.length)
                rewards.add(None if raw.rewards is None else len(raw.rewards) == raw.length)
                lengths.append(raw.length)
                origins.append(raw.split or name)
                if raw.states is not None:
                    state_type = np.promote_types(state_type, raw.states.dtype)
                sizes = (None if a is None else a.shape[1] for a in (raw.actions, raw.states))
                forms.add((recording.channels, *sizes))
                if len(forms) > 1:
                    raise ContrastlabError(
                        "the channels, actions or states are unlike the earlier ones"
                    )
            padding += recording.padding
    if not lengths:
        raise ContrastlabError("it holds no episode")
    found = actions.conclude() | {"layout": first.layout, "pixel_range": pixels.range}
    # With one for each frame, only the actions' timing tells which step a reward is for.
    if None in rewards or (True in rewards and not actions.timing):
        roles.keys["rewards"] = None
    found |= {"keys": roles.keys, "autoreset": max(autoresets, key=bool)}
    entry = Reading(**overlay(rules.model_dump(), found))

    def episodes() -> Iterator[Episodes]:
        left = len(lengths)
        for name, arrays in records():
            with _named(name):
                for raw in Recording(arrays, reading, known).episodes():
                    frames, left = raw.frames(), left - 1
                    if pixels.has_light and not rules.black_frames:
                        _check_not_padded(frames, is_last=not left)
                    yield Episodes(
                        np.ascontiguousarray(pixels.to_bytes(frames)),
                        padded_actions(actions.converted(raw.actions, raw.length)),
                        None if raw.states is None else raw.states.astype(state_type),
                        np.array([raw.length]),
                        actions.count,
                        rewards=_rewards(raw, actions.timing) if entry.keys.rewards else None,
                    )

    notes = [f"skipped arrays: {some(roles.unused())}"] * bool(roles.unused())
    notes += [f"{padding:,} frames of padding are left out"] * bool(padding)
    source = Source(known.title or kind, lengths, episodes, entry, notes, splits=splits_of(origins))
    return replace(source, pixel_type=pixel_type)


def _check_not_padded(frames: NDArray[Any], is_last: bool) -> None:
    """Zeros fill short episodes up, and the end of a buffer that is not full."""
    if (count := black_at_the_end(frames)) > 1 and (is_last or count < len(frames)):
        choices = {"padding": "leave such frames out", "keep": "they were seen"}
        doubt = f"an episode ends in {count:,} frames of zeros"
        raise Doubt(doubt, [("black_frames", *choice) for choice in choices.items()])


def _rewards(raw: RawEpisode, timing: str | None) -> NDArray[Any]:
    assert raw.rewards is not None
    # stable-worldmodel stores a reward with the frame that it came with, and NaN at the reset.
    timing = "before_frame" if np.isnan(raw.rewards[:1]).any() else timing
    return padded_rewards(between_frames(raw.rewards, raw.length, timing)[:, 0])


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except ContrastlabError as error:
        raise ContrastlabError(f"in {name}, {error}" if name else str(error)) from error
    except OSError as error:
        if error.errno:  # of the disk, such as a full one
            raise
        raise ContrastlabError(f"{name or 'it'} is damaged ({error})") from error
