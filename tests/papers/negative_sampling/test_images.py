import numpy as np
import pytest
from matplotlib.figure import Figure

from contrastlab.papers.negative_sampling.images import (
    draw_decoded,
    draw_maps,
    draw_moves,
    match_slots,
    select_maps,
    select_moves,
)

RNG = np.random.default_rng(0)
MODELS = np.array(["first", "second"])


def stacked(each):
    return {name: np.stack([arrays[name] for arrays in each]) for name in each[0]} | {
        "models": MODELS
    }


def latents(order):
    """Slot k holds the place of object order[k], times 1 + its number."""
    places = RNG.integers(5, size=(500, 5, 2))
    codes = (places * np.arange(1.0, 6)[:, None])[:, order]
    seen = {"frame": np.zeros((3, 50, 50), np.uint8), "maps": RNG.random((5, 5, 5))}
    return {"codes": codes, "predicted": codes + 1, "states": places.reshape(500, 10), **seen}


def test_figure2_draws_each_object_from_the_slot_that_holds_it():
    both = [latents([0, 1, 2, 3, 4]), latents([3, 4, 0, 2, 1])]
    draw_moves(drawn := Figure(), stacked([*map(select_moves, both)]))
    assert [axes.get_xlabel()[:6] for axes in drawn.axes] == [
        "Slot 2",
        "Slot 5",
        "Slot 4",
        "Slot 1",
    ]
    assert [axes.collections[1].get_offsets().max() for axes in drawn.axes] == [8, 8, 16, 16]


def test_figure7_draws_each_models_own_maps():
    both = [latents([0, 1, 2, 3, 4]) for _ in MODELS]
    draw_maps(drawn := Figure(), stacked([*map(select_maps, both)]))
    for part, name, arrays in zip(drawn.subfigs, MODELS, both, strict=True):
        assert part.get_suptitle() == name
        assert np.array_equal(
            [axes.images[0].get_array() for axes in part.axes[1:6]], arrays["maps"]
        )


def test_figure5_puts_the_true_frame_before_each_models():
    frames = [np.full((1, 3, 50, 50), value, np.uint8) for value in (10, 20, 30)]
    arrays = stacked([{"true": frames[0], "decoded": decoded} for decoded in frames[1:]])
    draw_decoded(drawn := Figure(), arrays)
    assert [axes.get_title() for axes in drawn.axes[:3]] == ["True", "first", "second"]
    assert [axes.images[0].get_array().max() for axes in drawn.axes] == [10, 20, 30] * 3


def test_slots_are_matched_to_the_objects_that_they_hold():
    states = np.random.default_rng(0).integers(5, size=(2000, 6))
    codes = np.stack([np.sin(states[:, 4:]), np.zeros((2000, 2)), -3.0 * states[:, :2]], 1)
    slots, explained = match_slots(codes, states)
    assert slots.tolist() == [2, 1, 0]
    assert explained == pytest.approx([1, 0, 1])
