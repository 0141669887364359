from itertools import product

import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.report import tables
from contrastlab.report.per_seed import gather
from contrastlab.report.typeset import to_latex, to_markdown
from contrastlab.storage.scores import Score, read_scores, write_scores
from tests.samples import paper

KEYS = list(product(("authors", "described"), ("global", "local"), (1, 5, 10), ("hits1", "mrr")))


def made_up_scores(job, folder):
    """Files in which every figure is different: 25 x row + 2 x seed + its place in KEYS."""
    files = []
    for number, row in enumerate(job.rows):
        for seed in row.seeds:
            files.append(folder / f"{number}-{seed}.csv")
            values = enumerate(KEYS, start=25 * number + 2 * seed)
            write_scores(files[-1], [Score(*key, value) for value, key in values])
    return files


def build(folder, name="table3", choices=(), **overrides):
    planned = paper("quick", games="pong", slots=3, **overrides)
    job = planned.reports[name]
    if choices:
        job = job.model_copy(update={"rows": tuple(map(planned.plan.settled, job.rows, choices))})
    per_seed = gather(job, made_up_scores(job, folder), tables.CELLS[name])
    table = tables.summarise(job, per_seed)
    return table, tables.display(job, table)


def test_cells_are_the_mean_and_sample_deviation_of_the_authors_hits(tmp_path):
    table, _ = build(tmp_path, seeds=3)
    assert table["model"].tolist() == ["cswm", "cswm_er", "world_model_ae"]
    assert table["hits1_global_1_mean"].tolist() == [2, 27, 52]
    assert table["hits1_local_10_mean"].tolist() == [12, 37, 62]
    assert (table.filter(like="_std") == 2).all(axis=None)
    origin = table[["seeds", "preset", "warmup_policy"]].drop_duplicates()
    assert origin.to_numpy().tolist() == [[3, "quick", "random"]]


def test_one_seed_has_no_deviation(tmp_path):
    table, display = build(tmp_path, seeds=1)
    assert table.filter(like="_std").isna().all(axis=None)
    assert display.rows[1][3] == "25.0"
    assert "one seed" in display.caption


def test_markdown_and_latex_show_the_same_figures_and_their_origin(tmp_path):
    _, display = build(tmp_path, seeds=3, training={"batch_size": 8})
    figures = [f"{mean}.0 ± 2.0" for mean in (27, 33, 29, 35, 31, 37)]
    markdown, latex = to_markdown(display), to_latex(display)

    cells = [cell.strip() for cell in markdown.splitlines()[3].strip("|").split("|")]
    assert cells == ["Full Pong", "C-SWM-ER (β = 0.5)", "3", *figures]
    assert " & ".join(["3", *figures]).replace("±", r"$\pm$") + r" \\" in latex
    assert latex.isascii()
    assert "training.batch_size=8" in markdown
    assert r"training.batch\_size=8" in latex
    for words in ("3 seeds", "quick, scaled down", "uniform random"):
        assert words in markdown
        assert words in latex


def test_seed_is_never_dropped(tmp_path):
    job = paper(games="pong", slots=3).reports["table3"]
    files = made_up_scores(job, tmp_path)
    write_scores(files[3], read_scores(files[3])[1:])
    with pytest.raises(ContrastlabError, match=r"1-1\.csv lacks or repeats a score"):
        gather(job, files, tables.CELLS["table3"])


def test_table2_shows_each_rows_choice_and_says_that_it_is_ours(tmp_path):
    choices = [(64, 2e-3), (256, 5e-4), (64, 5e-4)]
    table2 = {"srn_seeds": 2, "batch_sizes": [64, 256], "learning_rates": [5e-4, 2e-3]}
    table, display = build(tmp_path, "table2", choices, seeds=3, table2=table2)
    assert table["batch_size"].tolist() == [64, 256, 64]
    assert set(table["settings"]) == {"ours, tuned on validation"}
    assert table["seeds"].tolist() == [2, 3, 3]
    assert table["mrr_global_5_mean"].tolist() == [4, 30, 55]
    assert display.rows[0][:5] == ["Pong", "SRN", "3", "64", "0.002"]
    assert "3 seeds (SRN: 2)" in display.caption
    assert "ours, not the authors'" in display.caption
