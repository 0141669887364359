"""A table of text, and its Markdown and HTML."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from math import isnan, nan
from typing import NamedTuple

from contrastlab.report.labels import mark_collapsed


class Mean(NamedTuple):
    """A cell that is a number."""

    mean: float
    std: float = nan
    decimals: int = 1
    contest: Hashable = None
    """Of the cells that share one, LaTeX and HTML set the highest in bold."""
    beaten: bool = False
    """A cell that does not beat a trivial baseline is never bold."""
    collapsed: bool = False

    def parts(self) -> tuple[str, str]:
        """Returns the mean and the standard deviation as text."""
        mean, std = ("" if isnan(x) else f"{x:.{self.decimals}f}" for x in (self.mean, self.std))
        return (mean, std) if mean else ("-", "")

    def __str__(self) -> str:
        return mark_collapsed(" ± ".join(filter(None, self.parts())), self.collapsed)


Line = Sequence[str | Mean]


@dataclass(frozen=True)
class TextTable:
    columns: list[tuple[str, str]]
    """Each column's group, which may be empty, and its heading."""
    rows: Sequence[Line]
    """Rows that share a first cell form a block."""
    caption: str
    text_columns: int
    """So many leading columns are aligned left, and the rest right."""
    bold_note: str = ""
    summary_row: int | None = None
    """LaTeX draws a rule above it."""

    def best_cells(self) -> set[Mean]:
        """Means tie if they do as they are printed, and nothing is bold if all do."""
        contests, best = defaultdict[Hashable, list[Mean]](list), set[Mean]()
        for cell in (cell for row in self.rows for cell in row):
            if isinstance(cell, Mean) and cell.contest and not (cell.collapsed or isnan(cell.mean)):
                contests[cell.contest].append(cell)
        for cells in contests.values():
            means = {cell: round(cell.mean, cell.decimals) for cell in cells}
            if (highest := max(means.values())) > min(means.values()):
                best |= {cell for cell in cells if means[cell] == highest and not cell.beaten}
        return best

    def caption_with_bold(self) -> str:
        return f"{self.caption} {self.bold_note}" if self.best_cells() else self.caption


def to_markdown(table: TextTable) -> str:
    headings = [", ".join(filter(None, column)) for column in table.columns]
    lines = [[_markdown(str(cell)) for cell in line] for line in [headings, *table.rows]]
    columns = []
    for number, cells in enumerate(zip(*lines, strict=True)):
        # A narrower column's rule would lack dashes, and the table would not render.
        width, left = max(3, *map(len, cells)), number < table.text_columns
        padded = [cell.ljust(width) if left else cell.rjust(width) for cell in cells]
        columns.append([padded[0], "-" * (width - 1) + ("-" if left else ":"), *padded[1:]])
    body = "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))
    return f"{body}\n{_markdown(table.caption)}\n"


def to_html(table: TextTable) -> str:
    best = table.best_cells()

    def row(tag: str, cells: Line) -> str:
        kinds = (
            "text" if n < table.text_columns else "best" if cell in best else "figure"
            for n, cell in enumerate(cells)
        )
        pairs = zip(kinds, (escape(str(cell)) for cell in cells), strict=True)
        return f"<tr>{''.join(f'<{tag} class={kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

    groups = [(name, len(list(span))) for name, span in groupby(name for name, _ in table.columns)]
    above = "".join(f"<th colspan={span}>{escape(name)}</th>" for name, span in groups)
    head = f"<tr>{above}</tr>" * any(name for name, _ in groups)
    head += row("th", [heading for _, heading in table.columns])
    body = "\n".join(row("td", cells) for cells in table.rows)
    return (
        f"<div class=scrolls><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n"
        f"<p class=caption>{escape(table.caption_with_bold())}</p>\n"
    )


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*<\[`$~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text))


def one_line(text: str) -> str:
    return " ".join(text.splitlines())
