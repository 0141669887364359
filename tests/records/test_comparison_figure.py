"""The picture of ours beside the published figures."""

from contextlib import contextmanager

import pytest
from matplotlib.figure import Figure

from contrastlab.pipeline.build import Build
from contrastlab.report import comparison_figure
from tests.records.made_up import probe, rank, short_pong, verdicts

pytestmark = pytest.mark.slow


@pytest.fixture
def panels(monkeypatch):
    drawn = Figure(layout="constrained")
    monkeypatch.setattr(comparison_figure, "new_figure", contextmanager(lambda *_: (yield drawn)))

    def of(build):
        comparison_figure.draw_comparison(verdicts(build)[0], [])
        return drawn.axes

    return of


def test_each_panel_says_its_scale_and_has_both_figures(panels):
    build = short_pong("overnight")
    rank(build, "table3", lambda row, seed: None if seed else 40)
    pong, full = panels(build)
    assert pong.get_title() == "At the paper's settings, 3 seeds"
    assert full.get_title() == "At overnight, one seed"
    points = pong.collections[0].get_offsets().tolist()
    assert points == [[27.2, 8], [12.4, 8], [8.9, 8], [67.9, 28], [36.1, 28], [28.2, 28]]
    assert set(full.collections[0].get_offsets()[:, 1]) == {40}


def test_probes_are_set_beside_the_same_games(panels):
    build = Build({"preset": "quick", "games": "boxing"})
    probe(build, "bvsdim/table2", lambda entry, seed: 0.4 if entry.method == "stdim_c" else None)
    [axes] = panels(build)
    published = verdicts(build)[0].dropna(subset="mean").query("table == 'table2'")
    assert axes.collections[0].get_offsets().tolist() == [[*published["published_mean"], 0.4]]
    assert axes.get_title() == "At quick, one seed"
