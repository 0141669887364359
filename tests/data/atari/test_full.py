import numpy as np
import pytest

from contrastlab.data.atari import full as collector
from contrastlab.data.atari.agent import Agent
from contrastlab.data.atari.attempts import ActionPlan
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.full import collect_full
from contrastlab.data.episodes import NO_ACTION
from contrastlab.errors import ContrastlabError
from contrastlab.report.diagnostics import summarise_episodes
from tests.samples import ORACLE, data_spec


def with_agent(job, epsilon=0.5):
    return job.model_copy(update={"policy": "a3c", "epsilon": epsilon})


def by_screen(screens):
    """An agent whose every choice turns on its own screen."""
    return [int(screen.sum()) % 6 for screen in screens]


def starts(episodes):
    return [state.tobytes() for state in episodes.observation_states()[:, 0]]


@pytest.mark.parametrize("game", ["pong", "space_invaders"])
def test_collector_gives_the_authors_bytes(game, monkeypatch):
    oracle = np.load(ORACLE / "atari_replay.npz")
    actions = oracle[f"{game}_actions"]
    scripts = (ActionPlan(row[:-10], row[-10:]) for row in actions.tolist())
    monkeypatch.setattr(collector, "draw_actions", lambda *_: next(scripts))

    episodes = collect_full(data_spec(game), range(3))

    assert episodes.frames.tobytes() == oracle[f"{game}_frames"].tobytes()
    assert episodes.states.tobytes() == oracle[f"{game}_ram"].tobytes()
    assert np.array_equal(episodes.observation_actions(), actions[:, -10:])
    assert episodes.observation_frames()[0, 0].tolist() == [0, 1], "the older frame is first"
    assert episodes.actions[0] == episodes.actions[11] == NO_ACTION


@pytest.mark.parametrize("agent", [None, by_screen])
@pytest.mark.slow
def test_shards_join_into_the_same_episodes(agent):
    job = data_spec() if agent is None else with_agent(data_spec())
    whole = collect_full(job, range(10), agent)
    parts = [collect_full(job, numbers, agent) for numbers in (range(1), range(1, 4), range(4, 10))]
    for name in ("frames", "actions", "states"):
        assert np.array_equal(
            getattr(whole, name), np.concatenate([getattr(part, name) for part in parts])
        )


def test_splits_and_seeds_differ():
    jobs = [data_spec(), data_spec(split="test"), data_spec(seed=1)]
    assert len({collect_full(job, range(1)).actions.tobytes() for job in jobs}) == 3


def test_agent_plays_the_warm_up_and_no_stored_step():
    asked = []

    def idle(screens):
        asked.extend(screens)
        return [0] * len(screens)

    job = with_agent(data_spec(rules={"warmup": [20, 21]}), epsilon=0)
    episodes = collect_full(job, range(3), idle)
    assert len(asked) == 3 * 20
    assert len(set(starts(episodes))) == 1
    assert set(episodes.observation_actions().flat) == set(range(6))


def test_real_agent_drives_the_collector():
    job = with_agent(data_spec(rules={"warmup": [20, 30]}))
    played, random = (
        collect_full(job, range(2), Agent(6).greedy),
        collect_full(with_agent(job, 1), range(2)),
    )
    assert np.array_equal(played.actions, random.actions)
    assert starts(played) != starts(random)


def test_starts_of_earlier_splits_are_discarded():
    job = data_spec()
    earlier = set(starts(collect_full(job, range(4))))
    again = collect_full(job, range(4), avoid=earlier)
    assert not earlier & set(starts(again))
    assert summarise_episodes(again)["discarded"]["overlap"] >= 4


def test_summary_counts_the_attempts(monkeypatch):
    # Left alone, Pong's player concedes a point between steps 60 and 70.
    scripts = (ActionPlan([0] * length, [0] * 10) for length in (90, 58, 90, 90, 60, 58))
    monkeypatch.setattr(collector, "draw_actions", lambda *_: next(scripts))
    summary = summarise_episodes(collect_full(data_spec(), range(3)))
    assert (summary["episodes"], summary["attempts"], summary["share_kept"]) == (3, 6, 0.5)
    assert summary["discarded"]["point_in_warmup"] == 3
    assert summary["distinct_starts"] == 2
    assert summary["warmup"] == {"min": 58, "median": 58, "mean": 58.67, "max": 60}


def test_hopeless_warm_up_stops_and_says_why(monkeypatch):
    monkeypatch.setattr(collector, "MIN_ATTEMPTS", 20)
    job = data_spec(rules={"warmup": [900, 1000]})
    message = r"kept 0 of 20 attempts.*20 because a point was scored.*Shorten .*pong\.warmup"
    with pytest.raises(ContrastlabError, match=message):
        collect_full(job, range(5))


def test_agent_without_variety_stops_and_says_why():
    job = with_agent(data_spec(rules={"warmup": [4, 5]}), epsilon=0)
    earlier = set(starts(collect_full(job, range(1), by_screen)))
    with pytest.raises(ContrastlabError, match=r"in an earlier split.*raise full_atari\.epsilon"):
        collect_full(job, range(5), by_screen, earlier)


def test_missing_agent_and_unknown_game_are_refused():
    with pytest.raises(ContrastlabError, match="needs an agent"):
        collect_full(with_agent(data_spec()), range(1))
    with pytest.raises(ContrastlabError, match="no game called 'ping'"):
        Atari("ping", 4)
