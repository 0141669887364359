"""Small settings, specs and episodes for tests to work on."""

from pathlib import Path
from pkgutil import resolve_name

import h5py
import numpy as np
import torch

from contrastlab.config.load import load_settings
from contrastlab.config.methods import method_named
from contrastlab.config.sections import ComputeSettings
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.fast.encoder import FastEncoder
from contrastlab.interface.trainings import build_method
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs import runs
from contrastlab.jobs.datasets import full_atari_dataset
from contrastlab.jobs.frames import frames_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.networks.encoder import for_grey_screens
from contrastlab.networks.world_model import LargeExtractor, TwoLayerExtractor
from contrastlab.papers import definition_of
from contrastlab.pipeline.build import Build
from contrastlab.report.writer import Writer

ROOT = Path(__file__).parents[1]
ORACLE = ROOT / "tests/oracle"


def build_of(preset="smoke", **overrides):
    return Build({"preset": preset, **overrides})


def specs_of(graph, kind):
    """The specs of this class, by name."""
    return {name: spec for name, spec in graph.specs.items() if type(spec) is kind}


def first_spec(kind, **overrides):
    return next(iter(specs_of(build_of(**overrides).graph, kind).values()))


def plan(preset="smoke", **overrides):
    """With no job in it yet."""
    return Plan(load_settings(ROOT, {"preset": preset, **overrides}).settings)


def split_spec(planned, dataset, split="train"):
    return planned.graph.specs[dataset.splits[split]]


def arithmetic(compute="auto", precision="float32"):
    return ComputeSettings(compute=compute, precision=precision)


def data_spec(game="pong", split="train", rules=None, **full_atari):
    """With the papers' rules and, unless told otherwise, a random warm-up."""
    planned = plan(full_atari={"policy": "random", "games": {game: rules or {}}, **full_atari})
    return split_spec(planned, full_atari_dataset(planned, game), split)


def run_spec(method="cswm", slots=3, **overrides):
    planned = plan(**overrides)
    chosen = method_named(method).with_options(**{"negatives": 5} if method == "cswm_many" else {})
    return runs.run_spec(planned.settings, full_atari_dataset(planned, "pong"), chosen, slots)


def encoder_spec(method):
    planned = plan()
    return runs.run_spec(planned.settings, frames_dataset(planned, "pong"), method)


def untrained(spec, episodes):
    """A world model's method."""
    return build_method(spec, Transitions(spec, episodes, torch.device("cpu")))


def screen_encoder(channels, *arithmetic):
    return FastEncoder(for_grey_screens(channels), *arithmetic)


def make_extractor(name, *sizes):
    return LargeExtractor(*sizes) if name == "large" else TwoLayerExtractor(name, *sizes)


def write(output, folder):
    """Writes a table or figure in `folder`, from the runs there."""
    resolve_name(definition_of(output.name).writer)(output, Writer(output.name, folder, folder))


def score_files(output, folder):
    return [folder / row.path(seed) for row in output.rows for seed in row.seeds]


def make_episodes(frames, actions, states=None, stack=1, action_count=6, **rest):
    """From frames (episodes, length, ...), actions (episodes, steps) and states like frames."""
    count, length = frames.shape[:2]
    padded = np.pad(actions, ((0, 0), (stack - 1, 1)), constant_values=NO_ACTION)
    return Episodes(
        frames=np.concatenate(frames),
        actions=padded.reshape(-1),
        states=None if states is None else np.concatenate(states),
        lengths=np.full(count, length),
        action_count=action_count,
        stack=stack,
        **rest,
    )


def walker(count=12, steps=10, stack=2, seed=0, **rest):
    """A square that four actions move about. Its place is the true state."""
    rng = np.random.default_rng(seed)
    actions = rng.integers(4, size=(count, steps))
    moves = np.array([[-3, 0], [0, 3], [3, 0], [0, -3]])[actions]
    places = np.repeat(rng.integers(44, size=(count, 1, 2)), steps + stack, axis=1)
    for t in range(steps):
        places[:, stack + t] = (places[:, stack + t - 1] + moves[:, t]).clip(0, 43)
    frames = np.full((count, steps + stack, 3, 50, 50), 40, np.uint8)
    for episode, t in np.ndindex(count, steps + stack):
        row, column = places[episode, t]
        frames[episode, t, :2, row : row + 7, column : column + 7] = 250
    return make_episodes(frames, actions, places, stack, action_count=4, **rest)


def noise():
    """Frames in which nothing repeats."""
    frames = np.random.default_rng(0).integers(256, size=(3, 4, 1, 50, 50), dtype=np.uint8)
    return make_episodes(frames, np.zeros((3, 3), int))


def write_npz(path, episodes):
    """Of episodes whose observation is one frame."""
    frames = episodes.frames[episodes.observation_frames()[..., 0]].transpose(0, 1, 3, 4, 2)
    states = episodes.observation_states()
    np.savez(path, frames=frames, actions=episodes.observation_actions(), states=states)


def write_authors_layout(path, episodes, with_states=True):
    """As the C-SWM authors store episodes: a group each, of transitions between float pixels."""
    pixels = episodes.frames[episodes.observation_frames()] / 255
    pixels = pixels.reshape(len(episodes), -1, *episodes.observation_shape)
    with h5py.File(path, "w") as file:
        for number, actions in enumerate(episodes.observation_actions()):
            group = file.create_group(str(number))
            group.update(obs=pixels[number, :-1], next_obs=pixels[number, 1:], action=actions)
            if with_states:
                states = episodes.observation_states()[number]
                group.update(state_ids=states[:-1], next_state_ids=states[1:])
