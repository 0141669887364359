import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from contrastlab.pipeline.build import Build
from contrastlab.storage.scores import ProbeScore, Score, write_probe_scores, write_scores
from tests.papers.negative_sampling.test_tables import KEYS
from tests.samples import score_files, write


def built(folder, store, **entry):
    """`store(path, value)` is given 10 x line + seed squared."""
    job = Build({"experiments": {"x": {"datasets": "pong", "seeds": 3, **entry}}}).outputs[
        "experiments/x"
    ]
    for number, path in enumerate(score_files(job, folder)):
        store(path, 10 * (number // 3) + (number % 3) ** 2)
    write(job, folder)
    folder /= "experiments/x"
    assert Image.open(folder / "plot.png").convert("HSV").getchannel("S").getextrema()[1] > 100
    table, tests = (pd.read_csv(folder / name) for name in ("table.csv", "welch.csv"))
    return table, tests, (folder / "table.md").read_text()


def ranked(path, value):
    write_scores(path, [Score(*key, value + 50 * (key[0] == "described")) for key in KEYS])


def test_each_point_of_a_sweep_is_tested_against_the_baseline(tmp_path):
    entry = {"methods": "cswm_er, cswm", "baseline": "C-SWM", "sweep": {"cswm.beta": [0.2, 0.8]}}
    table, tests, _ = built(tmp_path, ranked, **entry, protocol="described")
    assert table["cswm.beta"].fillna(-1).tolist() == [0.2, 0.8, -1]
    assert table["hits1_local_5_mean"].tolist() == pytest.approx([51.667, 61.667, 71.667], abs=1e-3)
    assert (len(tests), set(tests["baseline"])) == (2 * 6, {"cswm"})
    first = tests.iloc[0]
    assert (first["difference"], first["cswm.beta"]) == (-20, 0.2)
    expected = stats.ttest_ind([0, 1, 4], [20, 21, 24], equal_var=False).pvalue
    assert (first["p"], first["p_holm"]) == pytest.approx((expected, 12 * expected), rel=1e-5)
    assert len(pd.read_csv(tmp_path / "experiments/x/seeds.csv")) == 3 * 3 * len(KEYS)


def test_encoders_are_compared_by_their_probes_on_test_frames(tmp_path):
    def probed(path, value):
        splits = {"validation": 0.9, "test": value / 100}
        write_probe_scores(path, [ProbeScore(s, "x", ("a",), f1, 1) for s, f1 in splits.items()])

    table, tests, text = built(tmp_path, probed, methods="stdim_c, amdim")
    assert (set(table["probe"]), "reads standardised features" in text) == ({"standardised"}, True)
    assert table["f1_mean"].tolist() == pytest.approx([0.0167, 0.1167], abs=1e-4)
    assert tests[["score", "difference"]].to_numpy().tolist() == [["f1", 0.1]]


def test_without_labels_the_loss_is_shown_and_not_tested(tmp_path):
    def unlabelled(path, value):
        write_probe_scores(path, [])
        rows = f"step,term,value\n1,global_local,0\n1,validation,{value}\n2,validation,99\n"
        path.with_name("loss.csv").write_text(rows)

    table, tests, text = built(tmp_path, unlabelled, methods="stdim_c, amdim")
    assert table["validation_loss_mean"].tolist() == pytest.approx([1.667, 11.667], abs=1e-3)
    assert tests.empty
    assert "does not compare methods" in text


def test_no_change_and_chance_are_shown_and_must_be_beaten_for_bold(tmp_path):
    def with_floors(path, value):
        no_change = {"global": 12, "local": 3}
        write_scores(path, [Score(*key, value, no_change[key[1]], 0, 1) for key in KEYS])

    table, _, text = built(tmp_path, with_floors, methods="cswm, cswm_er")
    floors = table[["hits1_global_10_no_change", "hits1_local_1_no_change", "hits1_local_5_chance"]]
    assert floors.to_numpy().tolist() == [[12, 3, 1]] * 2
    labels = [line.split("|")[2].strip() for line in text.splitlines()[2:7]]
    assert labels == ["C-SWM", "No change", "C-SWM-ER", "No change", "Chance"]
    assert (tmp_path / "experiments/x/table.tex").read_text().count(r"\textbf{11.7}") == 3


def test_collapsed_model_is_not_tested(tmp_path):
    def collapsed(path, value):
        write_scores(path, [Score(*key, value, 0, 100 * (value < 10), 5) for key in KEYS])

    _, tests, _ = built(tmp_path, collapsed, methods="cswm, cswm_er")
    assert set(tests["reason"]) == {"collapsed"}
    assert tests["p"].isna().all()
