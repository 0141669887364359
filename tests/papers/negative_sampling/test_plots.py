import contextlib
from itertools import product

import pandas as pd
import pytest
from matplotlib.figure import Figure

from contrastlab.jobs.tunings import with_choice
from contrastlab.papers.negative_sampling import plots
from contrastlab.report.scores import METRICS, PROTOCOLS, SCOPES
from contrastlab.storage.scores import Score, write_scores
from tests.papers.negative_sampling.test_tables import made_up_scores
from tests.samples import build_of, write


@pytest.fixture
def drawn(monkeypatch):
    """The figure that is drawn, kept open so that a test can look at it."""
    figure = Figure(layout="constrained")
    monkeypatch.setattr(plots, "new_figure", lambda *_, **__: contextlib.nullcontext(figure))
    return figure


def test_figure4_draws_means_and_intervals_by_beta_over_the_baseline(tmp_path, drawn):
    output = build_of(games="pong", seeds=5, figure4={"seeds": 3}).outputs["figure4"]
    made_up_scores(output, tmp_path)
    write(output, tmp_path)
    points = pd.read_csv(tmp_path / "figure4.csv")
    # Three seeds, 2 apart: Student's t is 4.303.
    assert (points["ci_high"] - points["mean"]).tolist() == pytest.approx([4.968] * 6, abs=1e-3)
    for axes, lowest in zip(drawn.axes, (6, 12), strict=True):
        baseline, sweep = axes.lines
        assert list(baseline.get_ydata()) == [lowest, lowest]
        assert sweep.get_xydata().tolist() == [[0.5, lowest + 25], [1, lowest + 50]]


def test_figure3_keeps_a_run_that_both_tables_share_in_both_panels(tmp_path, drawn):
    planned = build_of(games="pong")
    output = planned.outputs["figure3"]
    rows = [with_choice(planned.graph, r, (32, 5e-4)) if r.tuning else r for r in output.rows]
    assert rows[0].run == rows[3].run
    rows = [
        row.model_copy(update={"file": f"scores-{number}.csv"}) for number, row in enumerate(rows)
    ]
    for number, row in enumerate(rows):
        for seed in row.seeds:
            scores = [
                Score(*key, number + seed)
                for key in product(PROTOCOLS, SCOPES, range(1, 11), METRICS)
            ]
            write_scores(tmp_path / row.path(seed), scores)

    write(output.with_rows(rows), tmp_path)
    assert [{line.get_label(): line.get_ydata()[0] for line in a.lines} for a in drawn.axes] == [
        {"C-SWM": 0.5, "C-SWM-TA": 1.5},
        {"SRN": 2, "C-SWM": 3.5, "C-SWM-TA": 4.5},
    ]
