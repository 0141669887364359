import h5py
import numpy as np
import pytest

from contrastlab.data.other_formats import count_episodes, read_any_parts
from contrastlab.errors import ContrastlabError
from tests.samples import walker, write_authors_layout


def read_any_episodes(path):
    [episodes] = read_any_parts(path, 100)
    return episodes


@pytest.fixture
def path(tmp_path):
    write_authors_layout(tmp_path / "theirs.h5", walker())
    return tmp_path / "theirs.h5"


def test_episodes_come_back_in_numeric_order_with_exact_pixels(path):
    ours, theirs = walker(), read_any_episodes(path)
    observations = (e.frames[e.observation_frames()].tobytes() for e in (ours, theirs))
    assert next(observations) == next(observations)
    assert np.array_equal(theirs.observation_actions(), ours.observation_actions())
    assert np.array_equal(theirs.observation_states(), ours.observation_states())


def test_parts_cover_the_file_in_order(path):
    actions = [part.observation_actions() for part in read_any_parts(path, 5)]
    assert ([len(part) for part in actions], count_episodes(path)) == ([5, 5, 2], 12)
    assert np.array_equal(np.concatenate(actions), walker().observation_actions())


def test_states_are_optional(path):
    write_authors_layout(path, walker(), with_states=False)
    assert read_any_episodes(path).states is None


def overwrite(names, value):
    def spoil(file):
        for name in names:
            file[name][...] = value

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.create_group("images"), "neither contrastlab's .* nor the C-SWM"),
        (lambda file: file["3"].pop("action"), "episode 3 has no action"),
        (overwrite(["3/obs", "3/next_obs"], 255), r"episode 3 has pixels outside \[0, 1\]"),
        (overwrite(["3/next_obs"], 0.5), "episode 3, next_obs is not obs one action later"),
        (overwrite(["3/action"], -2), "an action lies outside"),
    ],
)
def test_flaw_is_named(path, spoil, message):
    with h5py.File(path, "r+") as file:
        spoil(file)
    with pytest.raises(ContrastlabError, match=f"theirs.h5.*{message}"):
        read_any_episodes(path)
