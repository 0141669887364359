"""Probes of world models, the floor of a ranking, and collapsed encoders."""

import numpy as np
import pandas as pd
import pytest
import torch

from contrastlab.collapse import tied_pairs
from contrastlab.data.collect import collect_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation import code_probes as code_probe
from contrastlab.evaluation.ranking import score_codes
from contrastlab.steps import bvsdim_table, bvsdim_tests, probes, protocols, table, welch
from contrastlab.storage.scores import (
    ProbeScore,
    read_probe_scores,
    read_scores,
    write_probe_scores,
    write_scores,
)
from tests.report.test_bvsdim import scored
from tests.report.test_tables import made_up_scores
from tests.samples import paper


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """The job that probes 2D Shapes, and its two files."""
    sizes = {"episodes": {"train": 160, "test": 40}}
    schedule = {"training": {"epochs": 12, "batch_size": 64, "learning_rate": 0.5}}
    planned = paper(games="shapes", grids=sizes, probes={"states": 4000, **schedule}).plan
    [job], folder = planned.probings.values(), tmp_path_factory.mktemp("shapes")
    for name in (job.train, job.test):
        write_episodes(folder / name, collect_episodes(planned.data.splits[name]))
    return job, folder / job.train, folder / job.test


def probed(job, train, test, monkeypatch, code):
    """With an encoder whose code is a function of the true state."""

    def encode(model, episodes):
        return code(torch.from_numpy(episodes.observation_states()).float())

    monkeypatch.setattr(code_probe, "encode_episodes", encode)
    return [s for s in code_probe.probe_codes(job, None, train, test, 0) if s.split == "test"]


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


def test_tied_pairs():
    assert tied_pairs(1e-5 * np.random.default_rng(0).random((50, 4))) == 100
    assert tied_pairs(np.arange(50.0)[:, None]) == 0
    assert tied_pairs(np.arange(4000.0)[:, None] % 4) == pytest.approx(25, abs=2)


def test_floor_is_the_score_of_predicting_no_change():
    """Episodes lie far apart and move in small steps, so standing still is right only globally."""
    codes = (100 * np.arange(4.0)[:, None] + np.arange(11))[..., None]
    scores = score_codes(codes, codes, None, [5], 4, False)
    hits = {score.key[:2]: (score.value, score.no_change) for score in scores[::2]}
    assert hits == {
        (protocol, scope): (100, floor)
        for protocol in ("authors", "described")
        for scope, floor in [("global", 100), ("local", 0)]
    }


def test_collapsed_model_is_perfect_for_the_authors_and_is_flagged():
    scores = score_codes(*[np.ones((4, 11, 2))] * 2, None, [1], 4, False)
    hits = {s.protocol: (s.value, s.tied) for s in scores if s.key[1:] == ("global", 1, "hits1")}
    assert hits == {"authors": (100, 100), "described": (25, 100)}


def forms(folder, name):
    return [folder / f"{name}{suffix}" for suffix in (".csv", ".md", ".tex")]


def test_each_table_of_world_models_flags_the_one_that_collapsed(tmp_path):
    job = paper(games="pong", slots=3).reports["table3"]
    files = made_up_scores(job, tmp_path)
    write_scores(files[3], [s._replace(tied=50, no_change=8) for s in read_scores(files[3])])
    codes = [path.with_suffix(".codes") for path in files]
    for f1, path in enumerate(codes):
        rows = [ProbeScore(s, "x", ("a",), f1 / 10, 1, 0.05) for s in ("validation", "test")]
        write_probe_scores(path, rows)

    table.main(job, files, forms(tmp_path, "table3"), seeds := tmp_path / "table3_seeds.csv")
    welch.main([seeds], forms(tmp_path, "welch"))
    protocols.main(job, files, forms(tmp_path, "protocols"))
    probes.main(job, files, codes, forms(tmp_path, "probes"), tmp_path / "seeds.csv", [])
    for name in ("table3", "welch", "protocols", "probes"):
        csv, markdown, latex = forms(tmp_path, name)
        found = pd.read_csv(csv)
        flagged = found[found["collapsed"] > 0]
        assert set(flagged["model" if "model" in found else "model_a"]) == {"cswm_er"}
        assert markdown.read_text().count("†") == latex.read_text().count(r"\dagger") == 2

    both = pd.read_csv(tmp_path / "protocols.csv").query("model == 'cswm_er'").iloc[0]
    assert both[["authors_mean", "described_mean", "authors_no_change"]].tolist() == [26, 38, 4]
    beside = pd.read_csv(tmp_path / "probes.csv")
    assert beside["f1_mean"].tolist() == [0.05, 0.25, 0.45]
    assert beside["hits1_local_10_mean"].tolist() == [11, 36, 61]
    assert set(beside["majority_f1"]) == {0.05}


def test_tables_of_the_second_paper_flag_it_too(tmp_path):
    job, files = scored(tmp_path, "table2")
    write_probe_scores(files[0], [s._replace(tied=99) for s in read_probe_scores(files[0])])
    bvsdim_table.main(job, files, forms(tmp_path, "table2"), seeds := tmp_path / "table2_seeds.csv")
    bvsdim_tests.main([seeds], forms(tmp_path, "tests"))
    flags = pd.read_csv(tmp_path / "table2.csv", keep_default_na=False)["collapsed"]
    assert flags.tolist() == ["stdim_c", "", "stdim_c"]
    assert pd.read_csv(tmp_path / "tests.csv")["collapsed"].tolist() == [1, 0, 1]
    assert "0.51 ± 0.01 †" in (tmp_path / "table2.md").read_text()
