import numpy as np
import pytest
import torch

from contrastlab.data.atari.agent import load_agent, views
from contrastlab.errors import ContrastlabError


def baby_a3c(actions):
    """The names and shapes of a baby-a3c checkpoint."""
    shapes = {"conv1": (32, 1, 3, 3), "critic_linear": (1, 256), "actor_linear": (actions, 256)}
    shapes |= {f"conv{n}": (32, 32, 3, 3) for n in (2, 3, 4)}
    weights = {f"{layer}.weight": torch.zeros(shape) for layer, shape in shapes.items()}
    weights |= {f"{layer}.bias": torch.zeros(shape[0]) for layer, shape in shapes.items()}
    gru = {"weight_ih": (768, 800), "weight_hh": (768, 256), "bias_ih": 768, "bias_hh": 768}
    return weights | {f"gru.{name}": torch.zeros(shape) for name, shape in gru.items()}


def test_baby_a3c_checkpoint_loads_in_the_old_file_format(tmp_path):
    weights = baby_a3c(6)
    weights["actor_linear.bias"][4] = 1
    torch.save(weights, tmp_path / "model.40.tar", _use_new_zipfile_serialization=False)
    agent = load_agent(tmp_path / "model.40.tar", 6)
    assert agent.greedy([np.zeros((210, 160, 3), np.uint8)] * 2) == [4, 4]


def test_checkpoint_of_another_game_is_refused(tmp_path):
    torch.save(baby_a3c(4), tmp_path / "breakout.tar")
    with pytest.raises(ContrastlabError, match=r"breakout\.tar is not .* a game with 6 actions"):
        load_agent(tmp_path / "breakout.tar", 6)


def test_view_is_cropped_and_stretched_to_the_full_range():
    screen = np.full((210, 160, 3), 255, np.uint8)
    screen[35:195] = 90
    screen[35:195, 50:100] = (130, 100, 100)
    screen[35:195, 100:] = 170
    view = views([screen])[0]
    assert view.shape == (80, 80)
    assert view[:, [10, 37, 70]].unique(dim=0).tolist() == [pytest.approx([0, 64 / 255, 1])]
