"""Evaluation of models from elsewhere, whose right scores are known, and of our own."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import contrastlab as cl
from contrastlab.data.grid_rendering import draw_shapes
from contrastlab.data.grid_worlds import GridWorld
from tests.api.test_library import TINY
from tests.samples import walker

MOVES = torch.tensor([[-3, 0], [0, 3], [3, 0], [0, -3]])
PROBE = {"preset": "smoke", "bvsdim": {"probe": {"epochs": 15, "learning_rate": 0.1}}}


class KnowsTheWalker:
    """Reads the square's place from the newest frame, and knows how it moves."""

    def encode(self, pixels):
        assert 0.9 < pixels.max() <= 1
        lit = (pixels[:, -3] > 0.5).float()
        return torch.stack([lit.amax(2).argmax(1), lit.amax(1).argmax(1)], 1).float()

    def predict(self, code, action):
        return (code + MOVES[action]).clamp(0, 43)


@pytest.fixture(scope="module")
def trained():
    return cl.train(walker(), **TINY)


def test_perfect_model_is_ranked_first_and_rolls_out_the_truth():
    model, episodes = KnowsTheWalker(), walker()
    scores = cl.rank(model, episodes).query("protocol == 'described'")
    assert set(scores["value"]) == {100}
    assert scores["no_change"].max() < 100
    assert np.array_equal(cl.rollout(model, episodes), episodes.observation_states())
    assert cl.predict(model, [[9, 9], [0, 0]], [1, 0]).tolist() == [[9, 12], [0, 0]]


def test_rollout_repeats_predict_and_forward_agrees(trained):
    episodes = walker()
    codes, actions = cl.encode(trained, episodes)[:, 0], episodes.observation_actions()
    path = cl.rollout(trained, episodes)
    assert path.shape == (12, 11, 3, 4)
    second = cl.predict(trained, cl.predict(trained, codes, actions[:, 0]), actions[:, 1])
    assert np.allclose(path[:, 2], second, atol=1e-4)

    pixels = torch.from_numpy(episodes.frames[episodes.observation_frames()[:, 0]]).flatten(1, 2)
    assert np.allclose(trained(pixels).detach(), codes, atol=1e-4)
    predicted = trained(pixels / 255, torch.from_numpy(actions[:, 0]))
    assert predicted.requires_grad
    assert np.allclose(predicted.detach(), path[:, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("action", "message"), [(-1, "-1 is not an action"), (4, "actions 0 to 3"), (0.5, "integer")]
)
def test_bad_action_is_refused_everywhere(trained, action, message):
    codes, pixels, actions = torch.zeros(1, 3, 4), torch.zeros(1, 6, 50, 50), torch.tensor([action])
    for call in (
        lambda: trained(pixels, actions),
        lambda: trained.predict(codes, actions),
        lambda: cl.predict(trained, codes, actions),
        lambda: cl.rollout(trained, codes, actions[None]),
    ):
        with pytest.raises(cl.ContrastlabError, match=message):
            call()


def test_probe_reads_what_the_features_hold_and_no_more():
    def one_hot_row(pixels):  # a plain function, which returns a NumPy array
        return np.eye(44)[KnowsTheWalker().encode(pixels)[:, 0].long()]

    episodes = walker(150, about={"variables": ["row", "column"]})
    scores = cl.probe(one_hot_row, episodes, **PROBE).query("split == 'test'").set_index("name")
    assert scores.index.tolist() == ["row", "column", "state", "all"]
    assert scores.loc["row", "f1"] > 0.95
    assert max(scores.loc["column", "f1"], scores.loc["row", "majority_f1"]) < 0.2


@pytest.mark.parametrize("wrap", [lambda module: module, lambda module: lambda x: module(x)])
def test_module_is_evaluated_without_dropout_and_left_as_it_was(wrap):
    module, frames = nn.Sequential(nn.Flatten(), nn.Dropout(0.5)), walker(1).frames
    assert np.allclose(cl.encode(wrap(module), frames), frames.reshape(12, -1) / 255)
    assert module[1].training


def test_module_gets_pixels_in_its_own_precision():
    module = nn.Sequential(nn.Conv2d(3, 2, 50), nn.Flatten()).double()
    assert cl.encode(module, walker(1).frames).shape == (12, 2)


@pytest.mark.parametrize("work", [cl.probe, cl.rank])
def test_bare_frames_cannot_be_scored(work):
    with pytest.raises(cl.ContrastlabError, match="expected Episodes"):
        work(KnowsTheWalker(), walker(1).frames)


def test_our_world_model_can_be_probed(trained):
    scores = cl.probe(trained, walker(20), **TINY)
    assert scores["name"].tolist() == ["state_0", "state_1", "state", "all"] * 2


def test_labels_have_names():
    boxing = cl.collect("boxing", "probing", preset="smoke")
    assert cl.labels(boxing)["player_x"].tolist() == boxing.states[:, 32].tolist()
    assert cl.labels(walker()).loc[(2, 5)].tolist() == walker().states[2 * 12 + 5].tolist()
    assert "ball_x" in cl.labels(boxing, game="Pong")
    assert list(cl.labels(cl.collect("shapes", preset="smoke")))[:2] == ["row_0", "column_0"]
    with pytest.raises(cl.ContrastlabError, match="128 bytes, and these have 2"):
        cl.labels(walker(), game="pong")


class KnowsTheShapes:
    """Its code is the true state, which it finds by each object's colour."""

    world = GridWorld("shapes", immovable=True)
    colours = torch.from_numpy(draw_shapes(np.array([[0, n] for n in range(5)]))[6, 5::10]) / 255

    def encode(self, pixels):
        cells = pixels[:, :, 6::10, 5::10].flatten(2).mT
        found = torch.cdist(cells, self.colours[None]).argmin(1)
        return torch.stack([found // 5, found % 5], 2).float()

    def predict(self, code, action):
        return np.stack(list(map(self.world.moved, code.long().numpy(), action))).astype(float)


def test_perfect_model_plans_as_well_as_the_true_state():
    settings = {"planning": {"episodes": 40}}
    scores = cl.planning_success(KnowsTheShapes(), "shapes_immovable", **settings)
    assert scores["steps"].tolist() == [1, 5, 10]
    assert scores["success"].tolist() == scores["true_state"].tolist()
    assert scores["success"][0] == 100
    assert (scores["random"] < scores["success"] / 2).all()

    blind = KnowsTheShapes()
    blind.predict = lambda code, action: code
    assert cl.planning_success(blind, "shapes_immovable", **settings)["success"][2] < 20


def test_picture_shows_where_each_slot_looks(tmp_path, trained):
    def corners(pixels):
        return torch.stack([pixels[:, :, :5, :5], pixels[:, :, 10:15, 45:]], 1).flatten(2)

    frames = np.random.default_rng(0).integers(256, size=(3, 3, 50, 50), dtype=np.uint8)
    maps = cl.draw_slots(corners, frames, tmp_path / "slots.png", count=2)
    assert np.argwhere(maps).tolist() == [[0, 0, 0, 0], [0, 1, 2, 9], [1, 0, 0, 0], [1, 1, 2, 9]]
    assert Image.open(tmp_path / "slots.png").width > 300
    assert cl.draw_slots(trained, walker(), tmp_path / "ours.pdf", count=1).shape == (1, 3, 10, 10)


class Shrinks(KnowsTheWalker):
    def predict(self, code, action):
        return code[:, :1]


@pytest.mark.parametrize(
    ("work", "model", "message"),
    [
        (cl.rank, nn.Flatten(), r"needs encode.* and predict"),
        (cl.rank, Shrinks(), r"shape that it is given, \(\d+, 2\)"),
        (cl.probe, "encoder.pt", "a torch module or a function, and got a str"),
        (cl.probe, lambda pixels: pixels.mean(), "must return a code for each"),
        (cl.probe, lambda pixels: {"features": pixels}, "returned a dict"),
        (cl.probe, lambda pixels: pixels.flatten(1) * torch.nan, "not finite"),
    ],
)
def test_unfit_model_is_told_what_is_needed(work, model, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        work(model, walker())


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    edited, diverged = (cl.train(walker(), **TINY) for _ in range(2))
    edited.objects[1] = nn.Tanh()
    nn.init.constant_(diverged.objects[0].bias, torch.nan)
    for model, message in [
        (nn.Linear(1, 1), "a Linear"),
        (edited, "changed"),
        (diverged, "finite"),
    ]:
        with pytest.raises(cl.ContrastlabError, match=message):
            cl.save_run(tmp_path, model)
    assert not list(tmp_path.iterdir())


def test_kind_is_told_from_the_content(tmp_path, trained):
    encoder = cl.pretrain(walker(2), **TINY)
    for model, name in [(encoder, "model.pt"), (trained, "encoder.pt")]:
        cl.save_run(folder := tmp_path / name[0], model)
        assert type(cl.load_run(next(folder.iterdir()).rename(folder / name))) is type(model)
        torch.save(model.state_dict(), folder / name)
        assert type(cl.load_run(folder)) is type(model)
