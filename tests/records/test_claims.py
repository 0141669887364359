"""Verdicts on made-up scores, whose answers are known."""

import pytest
from scipy import stats

from contrastlab.pipeline.build import Build
from contrastlab.report import claims as rules
from contrastlab.report.claims import CONTRADICTED, SUPPORTED, UNDECIDED
from contrastlab.report.statistics import Sample
from tests.records.made_up import probe, rank, short_pong, verdicts

DOUBLES = "time_aligned_doubles"


def sample(mean, std=1, seeds=10):
    return Sample(mean, std, seeds)


@pytest.mark.parametrize(
    ("a", "b", "options", "verdict"),
    [
        (sample(12), sample(10), {}, SUPPORTED),
        (sample(10), sample(12), {}, CONTRADICTED),
        (sample(12, std=9), sample(10), {}, UNDECIDED),
        (sample(90, seeds=1), sample(10), {}, UNDECIDED),
        (sample(15), sample(10), {"factor": 2}, CONTRADICTED),
        (sample(25), sample(10), {"factor": 2}, SUPPORTED),
        (sample(11.2), sample(10), {}, SUPPORTED),  # p = 0.015
        (sample(11.2), sample(10), {"level": 0.001}, UNDECIDED),
    ],
)
def test_greater(a, b, options, verdict):
    assert rules.greater(a, b, **{"level": 0.05, **options}).verdict == verdict


@pytest.mark.parametrize(
    ("a", "verdict"),
    [
        (sample(19.5), SUPPORTED),
        (sample(40), SUPPORTED),
        (sample(16), CONTRADICTED),
        (sample(20, std=30), UNDECIDED),
        (sample(16, std=7), UNDECIDED),
    ],
)
def test_doubles(a, verdict):
    assert rules.doubles(a, sample(10), 0.05).verdict == verdict


@pytest.mark.parametrize(
    ("a", "verdict"),
    [
        (sample(50), SUPPORTED),
        (sample(52), SUPPORTED),
        (sample(30), SUPPORTED),
        (sample(60), CONTRADICTED),
        (sample(50, std=20), UNDECIDED),
    ],
)
def test_no_gain_needs_more_than_no_significance(a, verdict):
    assert rules.no_gain(a, sample(50), 0.05, margin=5).verdict == verdict


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ([1, 2, 3, 4, 5, 6], SUPPORTED),
        ([-1, -2, -3, -4, -5, -6], CONTRADICTED),
        ([1, 2, 3, 4, 5], UNDECIDED),
        ([1, -2, 3, -4, 5, -6], UNDECIDED),
        ([*range(1, 20), -1000], SUPPORTED),
    ],
)
def test_paired(leads, verdict):
    assert rules.paired(leads, [0] * len(leads), 0.05).verdict == verdict


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([], UNDECIDED),
        ([SUPPORTED, SUPPORTED], SUPPORTED),
        ([SUPPORTED, UNDECIDED], UNDECIDED),
        ([SUPPORTED, CONTRADICTED, UNDECIDED], CONTRADICTED),
    ],
)
def test_overall(cases, verdict):
    assert rules.overall(cases) == verdict


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([(SUPPORTED, 0.001), (CONTRADICTED, 0.001)], SUPPORTED),
        ([(SUPPORTED, 0.02), (UNDECIDED, 0.5)], UNDECIDED),
        ([(CONTRADICTED, 0.001)] * 2, UNDECIDED),
        ([(CONTRADICTED, 0.001)] * 3, CONTRADICTED),
    ],
)
def test_can_needs_one_clear_case_and_falls_only_with_all(cases, verdict):
    assert rules.possible(cases, 3, 0.05) == verdict


def test_published_figures_with_nothing_run():
    comparison, claims, cases = verdicts(Build({}))
    assert (len(comparison), set(comparison["reading"])) == (560, {"not run"})
    assert set(claims["ours_verdict"]) == {UNDECIDED}
    assert set(claims.index[claims["published_verdict"] != SUPPORTED]) == {
        *("pong_time_aligned_beats_srn", "space_invaders_srn_beats_time_aligned"),
        *("pong_time_aligned_beats_baseline", "more_negatives", "larger_frame_skip"),
    }
    tuned = cases[cases["id"].str.contains("srn|beats_baseline")]["p"]
    assert [float(f"{p:.2g}") for p in tuned] == [
        *(0.16, 0.0033, 0.88, 0.4, 0.00018, 0.0015, 0.00072, 0.049)
    ]


@pytest.mark.parametrize(
    ("aligned", "verdict", "finding", "cases"),
    [(28, SUPPORTED, "seen", "1 held, 5 open"), (9, UNDECIDED, "unclear", "1 failed, 5 open")],
)
@pytest.mark.slow
def test_only_a_run_at_the_papers_settings_gives_a_verdict(aligned, verdict, finding, cases):
    for preset in ("paper", "overnight"):
        claim = verdicts(short_pong(preset, aligned=aligned))[1].loc[DOUBLES]
        assert (claim["ours_verdict"], claim["other_scale_finding"]) == (verdict, "")
        assert claim["ours_evidence"].startswith("Pong, one slot: ")
        assert claim["ours_cases"] == cases
    for smaller in ({"preset": "quick"}, {"training": {"epochs": 199}}, {"ranking": {"pool": 50}}):
        comparison, claims, _ = verdicts(short_pong(aligned=aligned, **smaller))
        assert tuple(claims.loc[DOUBLES, ["ours_verdict", "other_scale_finding"]]) == (
            UNDECIDED,
            finding,
        )
        assert set(comparison["reading"]) == {"not run", "other scale: not comparable"}


@pytest.mark.parametrize(("aligned", "against"), [(28, ""), (9, "2 times the second")])
def test_evidence_says_what_p_tests(aligned, against):
    _, claims, cases = verdicts(short_pong(aligned=aligned))
    assert cases.query("source == 'ours'")["tested_against"].tolist() == [against]
    said = claims.loc[DOUBLES, "ours_evidence"].partition("(tested against ")[2]
    assert said.removesuffix(").") == against


@pytest.mark.slow
def test_collapsed_encoder_supports_nothing():
    comparison, claims, _ = verdicts(short_pong(tied=100))
    assert tuple(claims.loc[DOUBLES, ["ours_verdict", "collapsed"]]) == (UNDECIDED, 6)
    assert set(comparison["reading"]) == {"not run", "collapsed"}


def test_comparison_is_welchs_test_of_the_summary_figures():
    comparison = verdicts(short_pong())[0].dropna(subset="mean")
    cells = comparison.query("model == 'cswm_ta' and metric == 'hits1'").set_index("steps")
    assert len(comparison) == 12
    assert cells["published_mean"].tolist() == [67.9, 36.1, 28.2]
    assert cells["difference"].tolist() == pytest.approx([-39.9, -8.1, -0.2])
    expected = stats.ttest_ind_from_stats(28, 1, 3, 28.2, 5.5, 20, equal_var=False)
    assert cells.loc["10", "p"] == pytest.approx(expected.pvalue)
    assert cells["reading"].tolist() == ["differs", "differs", "no significant difference"]


@pytest.mark.parametrize(("local", "verdict"), [(40, SUPPORTED), (5, CONTRADICTED)])
@pytest.mark.slow
def test_trade_needs_both_of_its_halves(local, verdict):
    build = Build({"preset": "paper", "games": "space_invaders", "slots": 3, "seeds": 2})
    rank(build, "table3", lambda row, seed: {"cswm": 90, "cswm_er": 50}.get(row.method, 0) + seed)
    for path in build.trainings("table3"):
        [file] = path.glob("scores-*.csv")
        new = {"90": "20", "91": "21", "50": str(local), "51": str(local + 1)}
        rows = [line.split(",") for line in file.read_text().splitlines()]
        for row in (row for row in rows if row[1] == "local"):
            row[4] = new.get(row[4], row[4])
        file.write_text("".join(",".join(row) + "\n" for row in rows))
    assert verdicts(build)[1].loc["beta_trades", "ours_verdict"] == verdict


@pytest.mark.slow
def test_claims_over_games():
    build = Build({"preset": "paper", "seeds": 1})
    games = list(build.settings.bvsdim.games)
    leads = {"bvsdim_gl_ll_0.80": 1, "stdim_r": 2, "stdim_c": 0, "bvsdim_consecutive": 1}

    def f1(entry, seed):
        size = (1 + games.index(entry.dataset)) / 400 * (2 if entry.frame_skip == 16 else 1)
        return 0.5 + leads[entry.method] * size if entry.method in leads else None

    for table in ("table1", "table2"):
        probe(build, f"bvsdim/{table}", f1)
    comparison, claims, _ = verdicts(build)
    assert claims.query("paper == 'mengistu'")["ours_verdict"].to_dict() == {
        "bvsdim_beats_stdim": SUPPORTED,
        "consecutive_bvsdim_beats_stdim": SUPPORTED,
        "larger_frame_skip": SUPPORTED,
        "random_pairs": CONTRADICTED,
        "frames_beat_noise": UNDECIDED,
        "amdim_fails": UNDECIDED,
    }
    means = comparison.query("row == 'mean' and model == 'stdim_c'")
    assert means[["mean", "reading"]].to_numpy().tolist() == [[0.5, "not tested"]] * 2


@pytest.mark.slow
def test_half_of_a_claim_does_not_support_it_and_more_runs_take_no_verdict_away():
    build = Build({"preset": "paper", "seeds": 3})
    games, leads = list(build.settings.bvsdim.games)[:8], {"stdim_c": 1, "amdim": 0, "stdim_r": 0}

    def f1(entry, seed):
        if entry.dataset in games and entry.method in leads and not seed:
            return 0.5 + leads[entry.method] * (1 + games.index(entry.dataset)) / 100
        return 0.5 if entry.dataset == "pong" and "gl_ll" not in entry.method else None

    probe(build, "bvsdim/table2", f1)
    found = verdicts(build)[1]["ours_verdict"]
    assert found[["random_pairs", "amdim_fails"]].tolist() == [SUPPORTED, UNDECIDED]


@pytest.mark.slow
def test_mean_of_a_few_games_is_not_set_beside_the_papers():
    build = Build({"preset": "paper", "games": "boxing,pong", "seeds": 1})
    probe(build, "bvsdim/table2", lambda entry, seed: 0.5)
    comparison, _, cases = verdicts(build)
    run = comparison.dropna(subset="mean")
    assert set(run["row"]) == {"boxing", "pong"}
    theirs = run.query("metric == 'f1'").groupby("model")["published_mean"].mean()
    case = cases.query("id == 'random_pairs' and source == 'ours'")
    assert case["published_difference"].item() == pytest.approx(theirs.stdim_c - theirs.stdim_r)
