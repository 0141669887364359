import pytest
from matplotlib.figure import Figure

from contrastlab.report import score_figures
from contrastlab.report.per_seed import gather
from tests.report.test_tables import made_up_scores
from tests.samples import paper


def test_figure4_draws_means_and_intervals_by_beta_over_the_baseline(tmp_path):
    job = paper(games="pong", seeds=5, figure4={"seeds": 3}).reports["figure4"]
    layout = score_figures.FIGURES["figure4"]
    points = score_figures.points(job, gather(job, made_up_scores(job, tmp_path), [], layout.cells))
    # Three seeds, 2 apart: Student's t is 4.303.
    assert (points["ci_high"] - points["mean"]).tolist() == pytest.approx([4.968] * 6, abs=1e-3)

    layout.draw(drawn := Figure(), points)
    for axes, lowest in zip(drawn.axes, (6, 12), strict=True):
        baseline, sweep = axes.lines
        assert list(baseline.get_ydata()) == [lowest, lowest]
        assert sweep.get_xydata().tolist() == [[0.5, lowest + 25], [1, lowest + 50]]
