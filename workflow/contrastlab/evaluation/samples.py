"""Arrays for the figures that show a model's codes (Figures 2 and 7), or a method's views."""

from pathlib import Path

import numpy as np
import torch
from torch import Generator

from contrastlab.config.methods import method_named
from contrastlab.config.sections import DEFAULT_COMPUTE
from contrastlab.data.reader import read_parts
from contrastlab.evaluation.encoding import encode_episodes
from contrastlab.interface.encoders import FrameBatch, Frames
from contrastlab.interface.model_files import load_world_model
from contrastlab.interface.trainings import build_method
from contrastlab.jobs.specs import RunSpec, ViewSampleSpec
from contrastlab.storage.arrays import write_arrays
from contrastlab.training.batches import FrameSampler
from contrastlab.training.device import CPU

LATENT_EPISODES = 500  # of 10 steps, for the paper's 5,000 states
ANCHORS = 256


@torch.no_grad()
def write_latents(model: Path, episodes: Path, device: torch.device, out: Path) -> None:
    """Job: writes the codes, predicted next codes and true states of the first test episodes.

    It adds the first frame, and the extractor's maps of that frame.
    """
    trained, data = load_world_model(model).to(device), next(read_parts(episodes, LATENT_EPISODES))
    codes = encode_episodes(trained, data)[:, :-1].flatten(0, 1)
    actions = torch.from_numpy(data.observation_actions()).flatten()
    states = data.observation_states()
    assert states is not None
    arrays = {
        "codes": codes.numpy(),
        "predicted": trained.predict(codes, actions).numpy(),
        "states": states[:, :-1].reshape(len(codes), -1),
        "frame": data.frames[0],
        "maps": trained.extractor(torch.from_numpy(data.frames[:1]) / 255)[0].numpy(),
    }
    write_arrays(out, arrays)


def write_view_sample(spec: ViewSampleSpec, episodes: Path, splits: Path, out: Path) -> None:
    """Job: writes each method's views of one anchor, and the share of pixels that views change."""
    data, rng = Frames.read(episodes, splits, CPU), Generator().manual_seed(0)
    rows = FrameSampler.by_episode(data.train, before=1, after=1).batches(ANCHORS, rng)[0]
    arrays, changed = {}, []
    for name in spec.methods:
        untrained = RunSpec.model_construct(
            method=method_named(name), channels=1, arithmetic=DEFAULT_COMPUTE
        )
        method = build_method(untrained, data)
        anchors, views = method.make_views(FrameBatch(data, rows, method.context), rng)
        arrays[name] = torch.cat([anchors[:1], views[:, 0]])[:, 0].numpy()
        changed.append(np.mean((views != anchors).numpy()))
    about = {"game": spec.game, "anchors": ANCHORS, "methods": spec.methods, "changed": changed}
    write_arrays(out, arrays | {name: np.array(value) for name, value in about.items()})
