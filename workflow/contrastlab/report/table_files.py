"""Writes a table in each form that its paths' suffixes ask for."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from contrastlab.report.typeset import TextTable, to_html, to_latex, to_markdown
from contrastlab.storage.files import write_text

SHORT = "%.6g"


def write_table(
    paths: Sequence[Path], table: pd.DataFrame, display: TextTable, numbers: str | None = None
) -> None:
    """`numbers` is the format of the CSV's floats."""
    csv = table.to_csv(index=False, float_format=numbers)
    texts = {".md": to_markdown, ".tex": to_latex, ".html": to_html}
    for path in paths:
        write_text(path, csv if path.suffix == ".csv" else texts[path.suffix](display))


def read_per_seed(paths: Sequence[Path]) -> dict[str, pd.DataFrame]:
    """The files `<table>_seeds.csv`, by the names of their tables."""
    return {p.stem.removesuffix("_seeds"): pd.read_csv(p, keep_default_na=False) for p in paths}
