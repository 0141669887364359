"""Validation and curves during a training, from Python and in a job."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import contrastlab as cl
from contrastlab.interface.trainings import fit_model
from contrastlab.pipeline import live_curves
from tests.api.test_library import same_weights
from tests.builds import run_in_process
from tests.samples import build_of, walker

TINY = {"preset": "smoke", "device": "cpu", "validation_checks": 4}


class Restless(nn.Module):
    """Draws random numbers and counts its calls, even in eval mode."""

    def __init__(self, architecture):
        super().__init__()
        self.moves = nn.Embedding(architecture.action_count, architecture.slot_size)
        self.calls = 0

    def forward(self, code, action):
        self.calls += 1
        return code + self.moves(action)[:, None] * torch.rand(()) / self.calls


@pytest.mark.parametrize(
    ("work", "how"),
    [
        (cl.train, {"method": "cswm_er"}),
        (cl.train, {"method": "cswm_nce"}),
        (cl.train, {"method": "world_model_ae"}),
        (cl.train, {"transition": Restless}),
        (cl.pretrain, {"method": "stdim_c"}),
        (cl.pretrain, {"method": "bvsdim_gl_0.70"}),
    ],
)
def test_looking_at_validation_changes_no_weight(work, how):
    episodes = walker(12 if work is cl.train else 5)
    plain = work(episodes, **how, **TINY)
    watched = work(episodes, validation=walker(4, seed=1), **how, **TINY)
    assert same_weights(plain, watched)
    assert watched.history.query("data == 'training'").equals(plain.history)
    assert watched.history.query("data == 'validation'")["step"].nunique() == 4


def test_last_validation_scores_are_those_of_rank_and_are_saved(tmp_path):
    episodes = walker(8, seed=1)
    model = cl.train(walker(), "cswm_nce", validation=episodes, **TINY)
    last = model.history.query("data == 'validation' and step == 8").set_index("term")["value"]
    ranked = cl.rank(model, episodes, pool=8).query("protocol == 'authors' and metric == 'hits1'")
    expected = {f"hits1_{row.scope}_{row.steps}": row.value for row in ranked.itertuples()}
    assert last.to_dict() == expected
    cl.save_run(tmp_path, model)
    pd.testing.assert_frame_equal(cl.load_run(tmp_path).history, model.history)
    cl.save_run(tmp_path, cl.load_run(tmp_path / "model.pt"))  # which knows no history
    pd.testing.assert_frame_equal(cl.load_run(tmp_path).history, model.history)


def test_validation_of_another_kind_is_refused_at_once():
    with pytest.raises(cl.ContrastlabError, match="other frames or actions"):
        cl.train(walker(), validation=walker(stack=1), **TINY)


def test_bar_is_shown_when_asked_for_and_not_in_a_pipe(capsys):
    cl.train(walker(), **TINY)
    assert capsys.readouterr().err == ""
    cl.train(walker(), progress=True, **TINY)
    assert "8/8" in capsys.readouterr().err


def test_curves_are_on_disk_before_the_training_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(live_curves, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.chdir(tmp_path)
    seen = []

    def noting(*arguments, **options):
        found = fit_model(*arguments, **options)
        [folder] = Path("results/runs").glob("*/seed0")
        seen.extend(pd.read_csv(folder / f"{name}.csv") for name in ("loss", "validation"))
        return found

    monkeypatch.setattr("contrastlab.interface.trainings.fit_model", noting)
    build = build_of(games="shapes", tensorboard=True)
    path = Path("results", build.outputs["control"].rows[0].path(0, "model.pt"))
    run_in_process(build, str(path))
    loss, scores = seen
    assert sorted(set(scores["step"])) == [4, 8]
    assert loss.equals(pd.read_csv(path.with_name("loss.csv")))

    events = EventAccumulator(str(path.with_name("tensorboard"))).Reload()
    for group, table in [("loss", loss), ("validation", scores)]:
        for term, rows in table.groupby("term"):
            values = [event.value for event in events.Scalars(f"{group}/{term}")]
            assert values == pytest.approx(list(rows["value"]))
