import itertools

import numpy as np
import pytest

from contrastlab.data.atari.attempts import ActionPlan, Episode, draw_actions, play
from contrastlab.data.atari.emulator import Atari
from tests.samples import data_spec


def idle(game, warmup):
    """What comes of an attempt in which the player does nothing."""
    rules = data_spec(game).rules
    with pytest.raises(StopIteration) as stop:
        next(play(Atari(game, rules.frame_skip), rules, ActionPlan([0] * warmup, [0] * 10), set()))
    return stop.value.value


def test_pong_keeps_a_point_only_in_the_stored_steps():
    atari = Atari("pong", 4)
    point = next(step for step in itertools.count(1) if atari.step(0))
    assert idle("pong", point) == "point_in_warmup"
    assert isinstance(idle("pong", point - 1), Episode)


def test_space_invaders_discards_a_life_lost_at_any_time():
    atari = Atari("space_invaders", 3)
    loss = next(step for step in itertools.count(1) if not atari.step(0) and atari.lives() < 3)
    assert idle("space_invaders", loss + 5) == "life_lost"
    assert idle("space_invaders", loss - 10) == "life_lost"
    assert isinstance(idle("space_invaders", loss - 11), Episode)


def test_scripts_follow_the_settings():
    job = data_spec().model_copy(update={"epsilon": 0.3})
    rng = np.random.default_rng(0)
    scripts = [draw_actions(job, 6, rng) for _ in range(2000)]
    assert {len(plan.warmup) for plan in scripts} == set(range(58, 100))
    random = [action is not None for plan in scripts for action in plan.warmup]
    assert np.mean(random) == pytest.approx(0.3, abs=0.01)
    stored = np.array([plan.stored for plan in scripts])
    assert stored.shape == (2000, 10)
    assert np.bincount(stored.flat) / stored.size == pytest.approx([1 / 6] * 6, abs=0.01)


def test_reset_restores_the_screen_too():
    atari = Atari("space_invaders", 3)
    screen, ram = atari.screen().copy(), atari.ram()
    for _ in range(100):
        atari.step(4)
    assert not np.array_equal(atari.screen(), screen)
    atari.reset()
    assert np.array_equal(atari.screen(), screen)
    assert np.array_equal(atari.ram(), ram)
