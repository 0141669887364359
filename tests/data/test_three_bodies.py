import numpy as np
import pytest
from scipy.integrate import solve_ivp

import contrastlab as cl
from contrastlab.data.three_bodies import simulate


def test_paths_follow_newtons_law():
    start = np.array([[10.0, 12], [35, 20], [22, 40]])
    speeds = np.array([[0.3, -0.2], [0.1, 0.5], [-0.4, -0.3]])

    def change(_, state):
        places = state[:6].reshape(3, 2)
        pulls = [
            sum(9.8 * (b - a) / np.linalg.norm(b - a) ** 3 for b in places if (b != a).any())
            for a in places
        ]
        return np.concatenate([state[6:], *pulls])

    exact = solve_ivp(change, (0, 22), np.append(start, speeds), t_eval=range(0, 23, 2), rtol=1e-9)
    found = simulate(start, speeds, 9.8, 12)
    assert np.abs(found.reshape(12, 6) - exact.y[:6].T).max() < 0.15
    assert np.abs(found[-1] - (start + 22 * speeds)).max() > 3, "gravity matters on this path"


def test_each_channel_shows_one_whole_ball_at_its_true_place():
    episodes = cl.collect("three_bodies", preset="smoke")
    assert (len(episodes), episodes.steps, episodes.observation_shape) == (12, 10, (6, 50, 50))
    mass = episodes.frames.sum((2, 3))
    assert mass / 255 == pytest.approx(np.full(mass.shape, np.pi * 9), rel=0.03)
    centres = [episodes.frames.sum(axis) @ (np.arange(50) + 0.5) / mass for axis in (3, 2)]
    assert np.stack(centres, 2).reshape(-1, 6) == pytest.approx(episodes.states, abs=0.05)
    assert cl.labels(episodes)["column_2"].tolist() == episodes.states[:, 5].tolist()
    test = cl.collect("three_bodies", "test", preset="smoke")
    assert not np.isin(test.states, episodes.states).any()
