import numpy as np
import pytest

from contrastlab.config.games import labelled_games
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.lives import Lives, collect_lives
from contrastlab.data.splits import entropy
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import FramesSpec


def collect_full(game, steps, frame_skip=4, purpose="probing", emulators=1):
    job = FramesSpec(
        game=game, frame_skip=frame_skip, purpose=purpose, steps=steps, emulators=emulators, seed=0
    )
    return list(collect_lives(job))


def test_labels_are_the_benchmarks():
    games = labelled_games()
    assert (len(games), sum(map(len, games.values()))) == (22, 336)


@pytest.mark.parametrize("game", labelled_games())
@pytest.mark.slow
def test_every_game_gives_real_frames_whose_labels_vary(game):
    episodes = collect_full(game, 200)
    frames, ram = (np.concatenate([getattr(e, n) for e in episodes]) for n in ("frames", "states"))
    assert frames.shape[1:] == (1, 210, 160)
    assert len({frame.tobytes() for frame in frames}) > 50
    assert max(entropy(ram[:, variable.address]) for variable in labelled_games()[game]) > 0.6
    assert all((episode.actions[:-1] > 0).all() for episode in episodes), "the no-op is never drawn"


@pytest.mark.parametrize(
    ("game", "name", "grey", "rows", "across", "offset"),
    [("pong", "ball_x", 236, (34, 194), 1, 50), ("boxing", "player_y", 214, (35, 178), 2, -3)],
)
def test_position_byte_is_the_sprites_in_the_same_frame(game, name, grey, rows, across, offset):
    [episode] = collect_full(game, 300)
    [address] = [variable.address for variable in labelled_games()[game] if variable.name == name]
    sprite = episode.frames[:, 0, slice(*rows)] == grey
    shown, edge = sprite.any((1, 2)), sprite.any(across).argmax(1)
    assert len(set(edge[shown])) > 20

    def agreement(lag):
        # Within a pixel, as a frame is the maximum of two screens.
        byte = np.roll(episode.states[:, address].astype(int), lag)
        return (abs(byte - offset - edge) <= 1)[shown].mean()

    assert agreement(0) > 0.95
    assert max(agreement(-1), agreement(1)) < 0.6


@pytest.mark.parametrize(("skip", "pooled"), [(4, (3, 4)), (16, (12, 16))])
def test_frame_is_the_grey_maximum_of_two_screens(skip, pooled):
    game, plain = Lives("boxing", skip, np.random.default_rng(5)), Atari("boxing", 1)
    plain.restart()
    no_ops = np.random.default_rng(5).integers(1, 31)
    for action in [0] * no_ops + [1] * skip + [2] * skip:
        plain.step(action)
    for action in (3, 9, 12, 4):
        screens = [(plain.step(action), plain.screen())[1] for _ in range(skip)]
        grey = np.maximum(*(screens[n - 1] for n in pooled)) @ [0.299, 0.587, 0.114]
        assert abs(game.step(action) - grey).max() < 0.51
        assert np.array_equal(game.ram(), plain.ram())


def test_episode_is_one_life_and_the_game_goes_on():
    lives = [set(episode.states[:, 57].tolist()) for episode in collect_full("breakout", 500)]
    assert lives[:6] == [{5}, {4}, {3}, {2}, {1}, {5}]


def test_emulators_and_purposes_play_differently_and_repeat():
    def played(purpose):
        return [
            e.states.tobytes() for e in collect_full("boxing", 40, purpose=purpose, emulators=2)
        ]

    assert played("probing") == played("probing")
    assert len({*played("probing"), *played("pretraining")}) == 4


def test_constant_ram_is_refused(monkeypatch):
    monkeypatch.setattr(Atari, "ram", lambda _: np.zeros(128, np.uint8))
    with pytest.raises(ContrastlabError, match="RAM of pong never changed"):
        collect_full("pong", 20)
