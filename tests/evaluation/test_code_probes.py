"""Probes of a world model's codes."""

import pytest
import torch

from contrastlab.data.collect import collect_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation import code_probes
from contrastlab.jobs.specs import CodeProbeSpec
from tests.samples import build_of, specs_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """The job that probes 2D Shapes, and its two files."""
    sizes = {"episodes": {"train": 160, "test": 40}}
    schedule = {"training": {"epochs": 12, "batch_size": 64, "learning_rate": 0.5}}
    planned = build_of(games="shapes", grids=sizes, probes={"states": 4000, **schedule}).graph
    [job], folder = specs_of(planned, CodeProbeSpec).values(), tmp_path_factory.mktemp("shapes")
    for name in (job.train, job.test):
        write_episodes(folder / name, collect_episodes(planned.specs[name]))
    return job, folder / job.train, folder / job.test


def probed(job, train, test, monkeypatch, code):
    """With an encoder whose code is a function of the true state."""

    def encode(model, episodes):
        return code(torch.from_numpy(episodes.observation_states()).float())

    monkeypatch.setattr(code_probes, "encode_episodes", encode)
    return [s for s in code_probes.probe_codes(job, None, train, test, 0) if s.split == "test"]


def test_probe_reads_what_the_code_holds_at_any_scale_and_nothing_else(shapes, monkeypatch):
    scores = probed(*shapes, monkeypatch, lambda states: 7 + states[..., :4] / 50)
    assert [score.f1 > 0.95 for score in scores] == [True] * 4 + [False] * 6
    assert max(max(score.f1, score.majority_f1) for score in scores[4:]) < 0.4
    assert scores[0].tied < 10


def test_probe_of_a_collapsed_encoder_says_so(shapes, monkeypatch):
    assert probed(*shapes, monkeypatch, torch.zeros_like)[0].tied == 100


def test_probe_is_never_scored_on_what_it_has_met(shapes, monkeypatch):
    job, train, _ = shapes
    with pytest.raises(ContrastlabError, match="also occurs in training"):
        probed(job, train, train, monkeypatch, torch.clone)
