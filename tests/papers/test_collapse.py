"""Every table flags a run whose encoder collapsed."""

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.storage.scores import (
    ProbeScore,
    read_probe_scores,
    read_scores,
    write_probe_scores,
    write_scores,
)
from tests.papers.bvsdim.test_tables import scored
from tests.papers.negative_sampling.test_tables import made_up_scores
from tests.samples import build_of, write


def forms(folder, name):
    return [folder / f"{name}{suffix}" for suffix in (".csv", ".md", ".tex")]


def test_each_table_of_world_models_flags_the_one_that_collapsed(tmp_path):
    planned = build_of(games="pong", slots=3)
    job = planned.outputs["table3"]
    files = made_up_scores(job, tmp_path)
    write_scores(files[3], [s._replace(tied=50, no_change=8) for s in read_scores(files[3])])
    probed = job.with_rows(
        row.model_copy(update={"more_files": ("codes.csv",)}) for row in job.rows
    )
    for f1, path in enumerate(files):
        rows = [ProbeScore(s, "x", ("a",), f1 / 10, 1, 0.05) for s in ("validation", "test")]
        write_probe_scores(path.with_name("codes.csv"), rows)

    write(job, tmp_path)
    write(planned.outputs["welch"].model_copy(update={"sources": ["table3_seeds.csv"]}), tmp_path)
    for name in ("protocols", "probes"):
        write(probed.model_copy(update={"name": name}), tmp_path)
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
    write(job, tmp_path)
    tests = Output(name="bvsdim/tests", preset="", changes=(), sources=["bvsdim/table2_seeds.csv"])
    write(tests, tmp_path)
    flags = pd.read_csv(tmp_path / "bvsdim/table2.csv", keep_default_na=False)["collapsed"]
    assert flags.tolist() == ["stdim_c", "", "stdim_c"]
    assert pd.read_csv(tmp_path / "bvsdim/tests.csv")["collapsed"].tolist() == [1, 0, 1]
    assert "0.51 ± 0.01 †" in (tmp_path / "bvsdim/table2.md").read_text()


def test_an_encoder_whose_probes_only_guess_is_flagged_without_ties(tmp_path):
    job, files = scored(tmp_path, "table2")
    guessing = [s._replace(tied=38, majority_f1=s.f1 - 0.005) for s in read_probe_scores(files[0])]
    write_probe_scores(files[0], guessing)
    write(job, tmp_path)
    flags = pd.read_csv(tmp_path / "bvsdim/table2.csv", keep_default_na=False)["collapsed"]
    assert flags.tolist() == ["stdim_c", "", "stdim_c"]
