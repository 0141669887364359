import numpy as np
import pytest

from contrastlab.data.atari import short as collector
from contrastlab.data.atari.attempts import ActionPlan
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import short_atari_dataset
from tests.samples import ORACLE, plan, split_spec


def short_job(game, **settings):
    data = plan(short_atari={"episodes": {"train": 3}, **settings})
    return split_spec(data, short_atari_dataset(data, game))


@pytest.mark.parametrize("game", ["pong", "space_invaders"])
def test_short_set_has_the_authors_bytes_and_warm_up(game, monkeypatch):
    oracle, job = np.load(ORACLE / "atari_replay.npz"), short_job(game)
    actions = oracle[f"{game}_actions"]
    drawn = collector.draw_short_actions(job, 6, np.random.default_rng(0))
    assert len(drawn.warmup + drawn.stored) == actions.shape[1]
    assert (drawn.warmup[-1], set(drawn.warmup)) == (0, set(range(6)))

    scripts = (ActionPlan(row[:-10], row[-10:]) for row in actions.tolist())
    monkeypatch.setattr(collector, "draw_short_actions", lambda *_: next(scripts))
    [episodes] = collector.collect_short(job)
    assert episodes.frames.tobytes() == oracle[f"{game}_frames"].tobytes()
    assert episodes.observation_frames()[0, 0].tolist() == [1, 0], "the newer frame is first"


def test_nothing_is_discarded_but_a_finished_game_is_an_error():
    assert len(next(collector.collect_short(short_job("pong", warmup={"pong": 200})))) == 3
    with pytest.raises(ContrastlabError, match=r"shorten short_atari\.warmup\.pong"):
        next(collector.collect_short(short_job("pong", warmup={"pong": 3000})))
