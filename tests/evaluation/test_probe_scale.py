"""The default probe does not depend on the scale or offset of the features."""

import numpy as np
import pytest
import torch
from torch.nn.functional import avg_pool2d

import contrastlab as cl
from tests.samples import build_of, walker

EPISODES = walker(60, stack=1)
SETTINGS = {"preset": "smoke", "bvsdim": {"probe": {"epochs": 4, "learning_rate": 0.01}}}


def f1_of(scale=1.0, offset=0.0, **how):
    def encoder(pixels):  # with a constant feature, from the third channel
        return avg_pool2d(pixels[:, 1:], 5).flatten(1)[:, :101] * scale + offset

    scores = cl.probe(encoder, EPISODES, **SETTINGS, **how)
    assert set(scores["probe"]) == {how.get("probe", "standardised")}
    return scores.query("split == 'test' and level == 'dataset'")["f1"].item()


@pytest.fixture(scope="module")
def unchanged():
    return f1_of()


@pytest.mark.parametrize("seed", range(6))
def test_scaling_or_shifting_features_changes_f1_by_at_most_two_hundredths(seed, unchanged):
    rng = np.random.default_rng(seed)
    scale = torch.tensor(10 ** rng.uniform(-12, 12, 101 if seed % 2 else 1)).float()
    offset = scale * torch.tensor(rng.normal(size=101) * 100).float()
    assert unchanged > 0.15
    assert f1_of(scale, offset) == pytest.approx(unchanged, abs=0.02)


def test_benchmarks_probe_is_there_on_request(unchanged):
    assert f1_of(1e-3, probe="benchmark") < unchanged / 2
    with pytest.raises(cl.ContrastlabError, match="did you mean standardised"):
        f1_of(probe="standardized")


def test_experiments_standardise_and_the_papers_tables_do_not():
    entry = {"datasets": "boxing", "methods": ["stdim_c", "random_cnn"]}
    build = build_of(experiments={"usual": entry, "theirs": entry | {"probe": "benchmark"}})
    paper, usual, theirs = (
        {row.file.removesuffix(".csv") for row in build.outputs[name].rows}
        for name in ("bvsdim/table2", "experiments/usual", "experiments/theirs")
    )
    assert theirs < paper
    assert all(build.graph.specs[name].standardised for name in usual)
    assert not any(build.graph.specs[name].standardised for name in theirs)
