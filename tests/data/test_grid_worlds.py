import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from contrastlab.data.grid_worlds import GridWorld, collect_grid
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import grid_dataset
from tests.samples import ORACLE, plan, split_spec

DIAGONAL = [[0, 0], [1, 1], [2, 2], [3, 3], [4, 4]]


def replay(world):
    """Our positions and frames for the authors' starts and actions, and then theirs."""
    oracle, grid = np.load(ORACLE / "grid_replay.npz"), GridWorld(world, immovable=True)
    positions, frames = oracle[f"{world}_positions"], oracle[f"{world}_frames"]
    seen = []
    for start, actions in zip(positions[:, 0], oracle[f"{world}_actions"], strict=True):
        seen.append(grid.reset(options={"positions": start}))
        seen += [grid.step(action) for action in actions]
    ours = np.stack([result[0].transpose(2, 0, 1) for result in seen]).reshape(frames.shape)
    assert np.array_equal([result[-1]["positions"] for result in seen], np.concatenate(positions))
    return ours, frames


def test_shapes_equal_the_authors():
    assert np.array_equal(*replay("shapes"))


def test_cubes_move_as_the_authors_and_look_like_them():
    ours, theirs = (frames[4:].astype(float) for frames in replay("cubes"))
    # The camera was fitted to the first four episodes. Another episode's frame is about 33 off.
    assert np.abs(ours - theirs).mean() < 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Shapes", "ShapesImmovable", "Cubes", "CubesImmovable"])
def test_registered_world_passes_gymnasiums_checker(name):
    world = gymnasium.make(f"contrastlab.envs:{name}-v0", render_mode="rgb_array")
    check_env(world.unwrapped)
    world.reset(options={"positions": DIAGONAL})
    moved = [world.step(4 * thing + (1 if thing < 4 else 3)) for thing in range(5)][-1][-1]
    fixed = (moved["positions"] == DIAGONAL).all(1).tolist()
    assert fixed == ["Immovable" in name] * 2 + [False] * 3


def test_walls_and_objects_block():
    grid, start = GridWorld("shapes", immovable=False), [[0, 0], [0, 1], [2, 2], [3, 3], [4, 4]]
    grid.reset(options={"positions": start})
    for action in (0, 1, 3, 7, 17, 18):
        assert grid.step(action)[-1]["positions"].tolist() == start


def test_bad_start_and_action_are_refused():
    grid = GridWorld("shapes", immovable=False)
    for positions in ([[0, 0]] * 5, DIAGONAL[:4], np.add(DIAGONAL, 1)):
        with pytest.raises(ContrastlabError, match="5 different"):
            grid.reset(options={"positions": positions})
    with pytest.raises(ContrastlabError, match="action -1"):
        grid.step(-1)


def test_collected_episodes_replay_and_cover_the_board():
    data = plan(grids={"episodes": {"train": 250}})
    parts = list(collect_grid(split_spec(data, grid_dataset(data, "shapes", immovable=True))))
    assert [len(part) for part in parts] == [100, 100, 50]
    starts = np.concatenate([part.observation_states()[:, 0] for part in parts])
    assert len(np.unique(starts, axis=0)) == 250
    assert len(np.unique(starts[:, :2], axis=0)) == 25

    last, grid = parts[-1], GridWorld("shapes", immovable=True)
    assert set(last.observation_actions().flat) == set(range(20))
    grid.reset(options={"positions": last.observation_states()[-1, 0].reshape(5, 2)})
    frame, *_, info = [grid.step(action) for action in last.observation_actions()[-1]][-1]
    assert np.array_equal(frame.transpose(2, 0, 1), last.frames[-1])
    assert np.array_equal(info["positions"].flatten(), last.states[-1])
