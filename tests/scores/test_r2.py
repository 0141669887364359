import pytest
import torch

from contrastlab.scores.r2 import r2
from tests.samples import walker


def centre(pixels):
    """Of the walker's square in the newest frame, which is its true state plus 3."""
    lit, places = (pixels[:, 3] > 0.5).float(), torch.arange(50.0)
    return torch.stack([lit.sum(2) @ places, lit.sum(1) @ places], 1) / 49


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (centre, 1),
        (lambda pixels: 1e-4 * centre(pixels) + 1, 1),
        (lambda pixels: centre(pixels)[:, :1], 0.5),
        (lambda pixels: torch.ones(len(pixels), 3), 0),
    ],
)
def test_it_is_the_share_of_the_state_in_the_codes_at_any_scale(encoder, expected):
    found = r2(encoder, walker(100, seed=1), walker(100))["r2"]
    assert expected - 0.06 < found <= expected + 0.001
