import pandas as pd
import pytest
from scipy import stats

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import probe_scores
from contrastlab.papers.bvsdim.tables import summarise, text_table
from contrastlab.records.replay import published_cells
from contrastlab.report.scores import PROBE_SPLITS, probe_levels
from contrastlab.report.statistics import tally, wilcoxon
from contrastlab.storage.scores import ProbeScore, read_probe_scores, write_probe_scores
from tests.samples import build_of, write

BVS = "bvsdim_gl_ll_0.80"
AGENT, MISC = "agent_localization", "misc_keys"


def published(table, *models):
    scores = published_cells().query(f"paper == 'mengistu' and table == 'table{table}'")
    by_game = scores.pivot(index="row", columns="model", values="mean").drop("mean")
    return by_game[list(models)].dropna().T.to_numpy().tolist()


@pytest.mark.parametrize(
    ("table", "ours", "theirs", "record"),
    [
        (1, "bvsdim_consecutive", "stdim_c", [12, 7, 3]),
        (1, "frameskip_bvsdim_consecutive", "frameskip_stdim_c", [15, 1, 0]),
        (2, BVS, "stdim_c", [14, 7, 1]),
    ],
)
def test_published_scores_give_the_papers_counts(table, ours, theirs, record):
    assert tally(*published(table, ours, theirs)) == record


def test_paired_test_of_the_published_table2():
    test = wilcoxon(*published(2, BVS, "stdim_c"))
    assert (round(test.difference, 3), round(test.p, 3)) == (0.04, 0.001)


def test_paired_test_that_cannot_be_made_says_why():
    assert wilcoxon([1], [0]).reason == "one game"
    assert wilcoxon([1, 0.3], [1, 0.1 + 0.2]).reason == "no difference"


def test_game_is_the_mean_within_categories_and_then_over_them():
    variables = [(("a",), 0.1), (("a",), 0.2), (("a", "b"), 0.9), ((), 0.0)]
    found = [ProbeScore(s, "v", c, f1, 1) for s in PROBE_SPLITS for c, f1 in variables]
    found = [level for level in probe_levels(found) if level.split == "test"]
    assert [(name, round(f1, 9)) for _, _, name, f1, *_ in found[4:]] == [
        *[("a", 0.4), ("b", 0.9), ("all", 0.65)]
    ]


def scored(folder, name, preset="smoke", **overrides):
    """ST-DIM scores 0.5 + seed / 50. BVS-DIM adds 0.2 in Boxing, which alone has two categories."""
    job = build_of(preset, bvsdim={"methods": ["stdim_c", BVS]}, **overrides).outputs[
        f"bvsdim/{name}"
    ]
    paths = []
    for entry in job.rows:
        boxing = entry.dataset == "boxing"
        for seed in job.seeds:
            f1 = 0.5 + seed / 50 + 0.2 * (boxing and entry.method != "stdim_c")
            rows = [
                ProbeScore(split, variable, (category,), value, value / 2)
                for split, value in [("validation", f1 / 10), ("test", f1)]
                for variable, category in [("x", AGENT), ("y", MISC)][: 1 + boxing]
            ]
            paths.append(folder / entry.path(seed))
            write_probe_scores(paths[-1], rows)
    return job, paths


def table(folder, name, *preset, **overrides):
    job, _ = scored(folder, name, *preset, **overrides)
    summary = summarise(job, probe_scores(job, folder))
    return summary, text_table(job, summary)


def test_table2_has_a_row_per_game_and_says_how_many(tmp_path):
    summary, display = table(tmp_path, "table2")
    assert summary["game"].tolist() == ["boxing", "pong", "mean (2 of the 22 games)"]
    assert summary[f"{BVS}_mean"].tolist() == pytest.approx([0.71, 0.51, 0.61])
    assert summary[f"{BVS}_std"].tolist() == pytest.approx([0.02 / 2**0.5] * 3)
    assert summary[f"{BVS}_versus"].tolist() == ["win", "tie", "1/1/0"]
    assert [list(map(str, row)) for row in display.rows[-3:]] == [
        ["Mean (2 of the 22 games)", "0.51 ± 0.01", "0.61 ± 0.01"],
        ["95% interval", "0.50\u20130.52", "0.51\u20130.71"],
        ["Wins/ties/losses", "", "1/1/0"],
    ]


def test_table1_has_gaps_where_the_paper_has(tmp_path):
    summary, _ = table(tmp_path, "table1", "paper", seeds=1)
    assert summary["game"].iloc[-1] == "mean"
    assert summary[["stdim_c_mean", "frameskip_stdim_c_mean"]].count().tolist() == [23, 17]
    assert summary["frameskip_bvsdim_consecutive_mean"].iloc[-1] == pytest.approx(0.5 + 0.2 / 16)
    assert summary["frameskip_bvsdim_consecutive_versus"].iloc[-1] == "1/15/0"


def test_table3_averages_a_category_over_the_games_that_have_it(tmp_path):
    summary, _ = table(tmp_path, "table3")
    assert summary[["category", "games"]].to_numpy().tolist() == [[AGENT, 2], [MISC, 1]]
    assert summary[f"{BVS}_mean"].tolist() == pytest.approx([0.61, 0.71])


def test_table4_is_boxings_accuracy(tmp_path):
    summary, _ = table(tmp_path, "table4")
    assert summary["variable"].tolist() == ["x", "y"]
    assert summary[f"{BVS}_mean"].tolist() == pytest.approx([0.355, 0.355])


def test_tests_are_scipys_within_games_and_over_them(tmp_path):
    write(scored(tmp_path, "table2", seeds=3)[0], tmp_path)
    sources = ["bvsdim/table2_seeds.csv"]
    write(Output(name="bvsdim/tests", preset="", changes=(), sources=sources), tmp_path)
    tests = pd.read_csv(tmp_path / "bvsdim/tests.csv")
    boxing, pong, paired = tests.to_dict("records")
    expected = stats.ttest_ind([0.7, 0.72, 0.74], [0.5, 0.52, 0.54], equal_var=False).pvalue
    assert (boxing["p"], boxing["p_holm"]) == pytest.approx((expected, 2 * expected), rel=1e-5)
    assert (pong["game"], pong["p"]) == ("pong", 1)
    assert [paired[key] for key in ("test", "games", "wins", "ties")] == ["wilcoxon", 2, 1, 1]
    assert paired["difference"] == pytest.approx(0.1)


def test_points_of_a_figure_keep_the_splits_apart(tmp_path):
    write(scored(tmp_path, "games")[0], tmp_path)
    points = pd.read_csv(tmp_path / "bvsdim/games.csv").query(f"method == '{BVS}'")
    means = points.query("game == 'mean'").set_index("split")["f1_mean"]
    assert means.to_dict() == pytest.approx({"validation": 0.061, "test": 0.61})


def test_scores_of_other_variables_are_refused(tmp_path):
    job, paths = scored(tmp_path, "table2")
    scores = read_probe_scores(paths[1])
    write_probe_scores(paths[1], [one for one in scores if one.variable != scores[0].variable])
    with pytest.raises(ContrastlabError, match=r"seed1/probe-\w+.csv lacks or repeats a score"):
        probe_scores(job, tmp_path)
