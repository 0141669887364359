"""Today's code plans the pinned names, and gives the pinned results under them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from tests.pinned.planned import planned_names
from tests.pinned.tiny_build import agrees

pytestmark = pytest.mark.slow

NAMES, RESULTS = (
    json.loads(Path(__file__).with_name(name).read_text())
    for name in ("names.json", "results.json")
)


@pytest.fixture(scope="module")
def planned():
    return planned_names()


@pytest.mark.parametrize("case", NAMES)
def test_every_pinned_name_is_planned(planned, case):
    assert not set(NAMES[case]) - set(planned[case])


def test_every_pinned_result_is_made_again(tiny):
    _, found = tiny
    assert not RESULTS.keys() - found.keys()
    assert not [path for path in RESULTS if not agrees(path, RESULTS[path], found[path])]


def test_figure6_comes_with_what_it_draws(tiny):
    stem = tiny[0] / "results/figure6"
    assert pd.read_csv(stem.with_suffix(".csv"))["mean"].between(0, 100).tolist() == [True]
    saturation = Image.open(stem.with_suffix(".png")).convert("HSV").getchannel("S")
    assert saturation.getextrema()[1] > 100, "axes and text alone are grey"
