from dataclasses import asdict, replace

import h5py
import numpy as np
import pytest

from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_starts
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from tests.samples import walker


@pytest.fixture
def path(tmp_path):
    write_episodes(tmp_path / "episodes.h5", [walker()])
    return tmp_path / "episodes.h5"


RAGGED = Episodes(
    frames=np.random.default_rng(0).integers(256, size=(7, 1, 9, 4), dtype=np.uint8),
    actions=np.array([0, 1, -1, 2, 2, 0, -1]),
    states=None,
    lengths=np.array([3, 4]),
    action_count=3,
)
DETAILED = walker(
    newest_first=True, details={"warmup": np.arange(12)}, about={"game": "β", "n": [1]}
)


@pytest.mark.parametrize("episodes", [DETAILED, RAGGED])
def test_round_trip_loses_nothing(path, episodes):
    write_episodes(path, [episodes])
    np.testing.assert_equal(asdict(read_episodes(path)), asdict(episodes))


def test_parts_are_joined_in_order(path):
    parts = [walker(count=n, seed=n, details={"warmup": np.full(n, n)}) for n in (3, 1, 2)]
    write_episodes(path, parts)
    joined = read_episodes(path)
    assert joined.details["warmup"].tolist() == [3, 3, 3, 1, 2, 2]
    assert np.array_equal(joined.frames, np.concatenate([part.frames for part in parts]))
    assert read_starts(path) == {state.tobytes() for state in joined.observation_states()[:, 0]}


def test_file_describes_itself_and_holds_each_frame_once(path):
    with h5py.File(path) as file:
        assert (file.attrs["format"], file.attrs["version"]) == ("contrastlab.episodes", 1)
        assert (file["frames"].shape, file["frames"].dtype) == ((12 * 12, 3, 50, 50), np.uint8)
        assert all(file[name].attrs["description"] for name in file)
    assert path.stat().st_size < walker().frames.nbytes / 10


def test_failed_write_keeps_the_old_file(path):
    def parts():
        yield walker(seed=1)
        raise OSError("disk full")

    before = path.read_bytes()
    with pytest.raises(OSError, match="disk full"):
        write_episodes(path, parts())
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def flip_a_bit(path):
    with h5py.File(path) as file:
        offset = file["frames"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset + 200] ^= 1
    path.write_bytes(content)


def setting(name, value):
    def spoil(path):
        with h5py.File(path, "r+") as file:
            file.attrs[name] = value

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (truncate, "is damaged"),
        (flip_a_bit, "is damaged"),
        (setting("version", 3), "version 3.*upgrade contrastlab"),
        (setting("format", "other"), "is not a contrastlab.episodes file"),
        (setting("action_count", 2), "an action lies outside 0 to 1"),
    ],
)
def test_bad_file_is_named(path, spoil, message):
    spoil(path)
    with pytest.raises(ContrastlabError, match=f"episodes.h5.*{message}"):
        read_episodes(path)


def test_observations_stack_frames_in_the_stated_order():
    older_first = walker(count=2)
    assert older_first.observation_frames()[1, [0, -1]].tolist() == [[12, 13], [22, 23]]
    assert replace(older_first, newest_first=True).observation_frames()[1, 0].tolist() == [13, 12]
    assert np.array_equal(older_first.observation_states()[1], older_first.states[13:])
    assert np.array_equal(older_first.observation_actions()[1], older_first.actions[13:23])


def test_inconsistent_arrays_are_refused():
    with pytest.raises(ContrastlabError, match="6 actions for 7 time steps"):
        replace(RAGGED, actions=RAGGED.actions[1:])
    with pytest.raises(ContrastlabError, match="differ in length"):
        RAGGED.observation_actions()
