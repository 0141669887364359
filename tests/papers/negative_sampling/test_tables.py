from functools import partial
from itertools import product
from unittest import mock

import pandas as pd
import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.jobs.tunings import with_choice
from contrastlab.papers.negative_sampling.tables import table_cells
from contrastlab.report.latex import to_latex
from contrastlab.report.typeset import to_markdown
from contrastlab.report.writer import Writer
from contrastlab.storage.scores import Score, read_scores, write_scores
from tests.samples import build_of, write

KEYS = list(product(("authors", "described"), ("global", "local"), (1, 5, 10), ("hits1", "mrr")))


def made_up_scores(job, folder):
    """Files in which every figure is different: 25 x row + 2 x seed + its place in KEYS."""
    files = []
    for number, row in enumerate(job.rows):
        for seed in row.seeds:
            files.append(folder / row.path(seed))
            values = enumerate(KEYS, start=25 * number + 2 * seed)
            write_scores(files[-1], [Score(*key, value) for value, key in values])
    return files


THREE_METHODS = ["cswm", "cswm_er", "world_model_ae"]


def build(folder, name="table3", choices=(), **overrides):
    """Returns the CSV file, and the text that Markdown and LaTeX are set from."""
    planned = build_of("quick", games="pong", table3={"methods": THREE_METHODS}, **overrides)
    output = planned.outputs[name]
    if choices:
        output = output.with_rows(map(partial(with_choice, planned.graph), output.rows, choices))
    made_up_scores(output, folder)
    with mock.patch.object(Writer, "table", autospec=True, side_effect=Writer.table) as written:
        write(output, folder)
    return pd.read_csv(folder / f"{name}.csv"), written.call_args.args[2]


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
    assert str(display.rows[1][3]) == "25.0"
    assert "one seed" in display.caption


def test_markdown_and_latex_show_the_same_figures_and_their_origin(tmp_path):
    _, display = build(tmp_path, seeds=3, training={"batch_size": 8})
    figures = [f"{mean}.0 ± 2.0" for mean in (27, 33, 29, 35, 31, 37)]
    markdown, latex = to_markdown(display), to_latex(display)

    cells = [cell.strip() for cell in markdown.splitlines()[3].strip("|").split("|")]
    assert cells == ["Full Pong", "C-SWM-ER (β = 0.5)", "3", *figures, "3", "quick"]
    spreads = (figure.replace(" ± 2.0", r"{\scriptsize$\pm$2.0}") for figure in figures)
    assert " & ".join(["3", *spreads, "3", "quick"]) + r" \\" in latex
    assert latex.isascii()
    for words in ("preset: batch size 8.", "3 seeds", "quick, scaled down", "uniform random"):
        assert words in markdown
        assert words in latex


def test_seed_is_never_dropped(tmp_path):
    job = build_of(games="pong", slots=3).outputs["table3"]
    files = made_up_scores(job, tmp_path)
    write_scores(files[3], read_scores(files[3])[1:])
    with pytest.raises(ContrastlabError, match=r"cswm_er.*seed1.*\.csv lacks or repeats a score"):
        write(job, tmp_path)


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


def test_each_pair_of_methods_in_a_cell_is_tested_once(tmp_path):
    seeds = {("srn", 3): [9], ("cswm", 3): [1, 3], ("cswm_ta", 3): [11, 13], ("cswm", 5): [1, 2]}
    scores = pd.DataFrame(
        {
            "dataset": "pong",
            "model": model,
            "slots": slots,
            "run": f"{model}{slots}",
            "seed": seed,
            "value": value,
            "collapsed": 0,
            "score": cell.name,
        }
        | {
            "protocol": "authors",
            "preset": "quick",
            "changes": "",
            "scale": "other",
            **cell._asdict(),
        }
        for (model, slots), values in seeds.items()
        for seed, value in enumerate(values)
        for cell in table_cells("table2", (1, 5, 10))
    )
    scores.to_csv(tmp_path / "table2_seeds.csv")
    write(Output(name="welch", preset="", changes=(), sources=["table2_seeds.csv"]), tmp_path)
    tests = pd.read_csv(tmp_path / "welch.csv")
    assert len(tests) == 3 * 6
    last = tests.iloc[-1]
    assert (last["model_a"], last["model_b"], last["difference"]) == ("cswm_ta", "cswm", 10)
    assert last["p_holm"] == pytest.approx(6 * last["p"], rel=1e-5), (
        "the 12 with one seed do not count"
    )
    lines = (tmp_path / "welch.md").read_text().splitlines()[2:5]
    assert [line.split("|")[6].strip() for line in lines] == ["not tested: one seed"] * 2 + [
        "3.9 to 16.1"
    ]
