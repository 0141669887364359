import pytest
from matplotlib.figure import Figure

from contrastlab.report import score_figures
from contrastlab.report.per_seed import gather
from contrastlab.storage.scores import Score, write_scores
from tests.report.test_tables import made_up_scores
from tests.samples import paper


def test_figure4_draws_means_and_intervals_by_beta_over_the_baseline(tmp_path):
    job = paper(games="pong", seeds=5, figure4={"seeds": 3}).reports["figure4"]
    layout = score_figures.FIGURE4
    points = score_figures.points(job, gather(job, made_up_scores(job, tmp_path), layout.cells))
    # Three seeds, 2 apart: Student's t is 4.303.
    assert (points["ci_high"] - points["mean"]).tolist() == pytest.approx([4.968] * 6, abs=1e-3)

    layout.draw(drawn := Figure(), points)
    for axes, lowest in zip(drawn.axes, (6, 12), strict=True):
        baseline, sweep = axes.lines
        assert list(baseline.get_ydata()) == [lowest, lowest]
        assert sweep.get_xydata().tolist() == [[0.5, lowest + 25], [1, lowest + 50]]


def test_figure3_keeps_a_run_that_both_tables_share_in_both_panels(tmp_path):
    planned = paper(games="pong")
    job, layout = planned.reports["figure3"], score_figures.FIGURE3
    rows = [planned.plan.settled(row, (32, 5e-4)) if row.tuning else row for row in job.rows]
    job, files = job.model_copy(update={"rows": tuple(rows)}), []
    assert rows[0].run == rows[3].run
    for number, row in enumerate(rows):
        for seed in row.seeds:
            files.append(tmp_path / f"{number}-{seed}.csv")
            write_scores(
                files[-1], [Score("authors", *cell, number + seed) for cell in layout.cells]
            )
    points = score_figures.points(job, gather(job, files, layout.cells))

    layout.draw(drawn := Figure(), points)
    assert [{line.get_label(): line.get_ydata()[0] for line in a.lines} for a in drawn.axes] == [
        {"C-SWM": 0.5, "C-SWM-TA": 1.5},
        {"SRN": 2, "C-SWM": 3.5, "C-SWM-TA": 4.5},
    ]
    score_figures.draw(job, points, [tmp_path / "figure.pdf"])
    assert (tmp_path / "figure.pdf").stat().st_size > 0
