"""A table of text, and its Markdown and HTML."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from typing import Self

from contrastlab.report.labels import COLLAPSE_MARK

Place = tuple[int, int]
"""A cell's row and column."""


@dataclass(frozen=True)
class TextTable:
    columns: list[tuple[str, str]]
    """Each column's group, which may be empty, and its heading."""
    rows: list[list[str]]
    """Rows that share a first cell form a block."""
    caption: str
    text_columns: int
    """So many leading columns are aligned left, and the rest right."""
    rivals: Sequence[Sequence[Place]] = ()
    """Groups of cells. LaTeX and HTML set the highest mean of each in bold."""
    bold_note: str = ""
    beaten: Collection[Place] = ()
    """Cells that do not beat a trivial baseline, and so are never bold."""

    def with_best_of_each_block(
        self, columns: Iterable[int], left_out: Iterable[int] = (), beaten: Iterable[Place] = ()
    ) -> Self:
        """In each of these columns, the rows of a block compete, except those `left_out`."""
        rows = sorted(set(range(len(self.rows))) - set(left_out))
        blocks = [list(block) for _, block in groupby(rows, key=lambda n: self.rows[n][0])]
        rivals = [[(row, column) for row in block] for column in columns for block in blocks]
        note = "Bold marks a data set's best mean, unless a trivial baseline does as well."
        return replace(self, rivals=rivals, bold_note=note, beaten=set(beaten))

    def best_cells(self) -> set[Place]:
        """A collapsed encoder cannot win."""
        best = set()
        for group in self.rivals:
            means = {
                (row, column): float(match[1])
                for row, column in group
                if (match := mean_in(self.rows[row][column]))
                if COLLAPSE_MARK not in "".join([*self.rows[row][: self.text_columns], match[0]])
            }
            if len(set(means.values())) > 1:
                best |= {place for place, mean in means.items() if mean == max(means.values())}
        return best - set(self.beaten)

    def caption_with_bold(self) -> str:
        return f"{self.caption} {self.bold_note}" if self.best_cells() else self.caption


def to_markdown(table: TextTable) -> str:
    headings = [", ".join(filter(None, column)) for column in table.columns]
    lines = [[_markdown(cell) for cell in line] for line in [headings, *table.rows]]
    columns = []
    for number, cells in enumerate(zip(*lines, strict=True)):
        # A narrower column's rule would lack dashes, and the table would not render.
        width, left = max(3, *map(len, cells)), number < table.text_columns
        padded = [cell.ljust(width) if left else cell.rjust(width) for cell in cells]
        columns.append([padded[0], "-" * (width - 1) + ("-" if left else ":"), *padded[1:]])
    body = "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))
    return f"{body}\n{_markdown(table.caption)}\n"


def mean_in(cell: str) -> re.Match[str] | None:
    return re.fullmatch(r"(-?\d+\.\d+)( ± \d+\.\d+)?( †)?", cell)


def to_html(table: TextTable) -> str:
    best = table.best_cells()

    def row(tag: str, cells: list[str], number: int = -1) -> str:
        kinds = (
            "text" if n < table.text_columns else "best" if (number, n) in best else "figure"
            for n in range(len(cells))
        )
        pairs = zip(kinds, map(escape, cells), strict=True)
        return f"<tr>{''.join(f'<{tag} class={kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

    groups = [(name, len(list(span))) for name, span in groupby(name for name, _ in table.columns)]
    above = "".join(f"<th colspan={span}>{escape(name)}</th>" for name, span in groups)
    head = f"<tr>{above}</tr>" * any(name for name, _ in groups)
    head += row("th", [heading for _, heading in table.columns])
    body = "\n".join(row("td", cells, number) for number, cells in enumerate(table.rows))
    return (
        f"<div class=scrolls><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n"
        f"<p class=caption>{escape(table.caption_with_bold())}</p>\n"
    )


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*<\[`$~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text))


def one_line(text: str) -> str:
    return " ".join(text.splitlines())
