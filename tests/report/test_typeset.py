import re

import pandas as pd
import pytest

from contrastlab.report.latex import to_latex
from contrastlab.report.typeset import Mean, TextTable, to_markdown
from contrastlab.report.writer import Writer


def test_narrow_column_keeps_a_valid_rule():
    table = TextTable([("", "a"), ("", "p")], [["x", ""]], "Caption.", text_columns=1)
    assert to_markdown(table).splitlines()[1] == "| --- | --: |"


@pytest.mark.parametrize(
    ("text", "markdown", "latex"),
    [
        ("$a_b$", r"\$a_b\$", r"\$a\_b\$"),
        ("\u03b1≥1Δ", "\u03b1≥1Δ", r"$\alpha$$\geq$1$\Delta$"),
        ("café 猫", "café 猫", r"café \texttt{U+732B}"),
        ("~~a~~\n&lt;", r"\~\~a\~\~ \&lt;", r"a\textasciitilde{}\textasciitilde{} \&lt;"),
        ("__a__", r"\_\_a\_\_", r"\_\_a\_\_"),
    ],
)
def test_text_stays_text(text, markdown, latex):
    table = TextTable([("", "a")], [[text]], text, text_columns=1)
    assert to_markdown(table).count(markdown) == to_latex(table).count(latex) == 2


def test_csv_holds_no_formula(tmp_path):
    cells = ["=1+1", "@x", "+a", " -b()", "-1e-3", "a=b", None]
    Writer("t", folder=tmp_path).csv(pd.DataFrame({"text": cells, "number": -1.5}))
    expected = ["text", "'=1+1", "'@x", "'+a", "' -b()", "-1e-3", "a=b", ""]
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert [line.removesuffix(",-1.5").removesuffix(",number") for line in lines] == expected


def test_best_mean_of_each_block_is_bold_and_a_collapsed_model_cannot_win():
    rows = [
        ["A", "x", Mean(9.5, 1.0, contest="A")],
        ["A", "y", Mean(10.5, 2.0, contest="A")],
        ["A", "z", Mean(99.0, contest="A", collapsed=True)],
        ["B", "x", Mean(3.0, contest="B")],
        ["C", "x", Mean(3.0, contest="C")],
        ["C", "y", Mean(4.0, contest="C", beaten=True)],
    ]
    table = TextTable([("", "")] * 3, rows, "Caption.", 2, "Bold is best.")
    latex = to_latex(table, "bvsdim/table_1")
    assert re.findall(r"\\textbf\{(.*?)\}", latex) == ["10.5"]
    assert r"\label{tab:bvsdim-table-1}" in latex
    assert "Bold" not in to_markdown(table)
