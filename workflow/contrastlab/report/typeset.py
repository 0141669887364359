"""Sets a table of text in Markdown, LaTeX or HTML."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape
from itertools import groupby

MATH = {"±": "pm", "†": "dagger", "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "·": "cdot"}
MATH |= {"→": "to", "∞": "infty", "λ": "lambda", "Λ": "Lambda", "\u00b5": "mu", "\u00d7": "times"}
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{sign: f"$\\{name}$" for sign, name in MATH.items()},
    **{"\u2212": "$-$", "²": "$^2$", "³": "$^3$", "°": r"$^\circ$", "\u03bf": "o"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
GREEK_CAPITALS = "ΓΔΘΞΠΣΥΦΨΩ"  # the others look like Latin letters, and have no command
# What pdfLaTeX sets without any package. It stops at other characters.
PLAIN_LATEX = re.compile(r"[ -~\u2013\u2014\u2018\u2019\u201c\u201d…€£]|(?![ÐðÞþ\u00f7])[À-ÿ]")


@dataclass(frozen=True)
class TextTable:
    columns: list[tuple[str, str]]
    """Each column's group, which may be empty, and its heading."""
    rows: list[list[str]]
    """Rows that share a first cell form a block."""
    caption: str
    text_columns: int
    """So many leading columns are aligned left, and the rest right."""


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


def to_latex(table: TextTable) -> str:
    groups, rules, first = [], [], 1
    for group, members in groupby(group for group, _ in table.columns):
        span = len(list(members))
        groups.append(rf"\multicolumn{{{span}}}{{c}}{{{_latex(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
        first += span

    body: list[str] = []
    for first_cell, block in groupby(table.rows, key=lambda row: row[0]):
        # Where each row is a block of its own, only the summary is ruled off.
        if not body or table.text_columns > 1 or first_cell.startswith("Mean"):
            body.append(r"\midrule")
        body += [_latex_row(["" if n else row[0], *row[1:]]) for n, row in enumerate(block)]

    alignment = "l" * table.text_columns + "r" * (len(table.columns) - table.text_columns)
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *([" & ".join(groups) + r" \\", " ".join(rules)] if rules else []),
        _latex_row([heading for _, heading in table.columns]),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def to_html(table: TextTable) -> str:
    def row(tag: str, cells: list[str]) -> str:
        sides = ("text" if n < table.text_columns else "figure" for n in range(len(cells)))
        pairs = zip(sides, map(escape, cells), strict=True)
        return f"<tr>{''.join(f'<{tag} class={side}>{cell}</{tag}>' for side, cell in pairs)}</tr>"

    groups = [(name, len(list(span))) for name, span in groupby(name for name, _ in table.columns)]
    above = "".join(f"<th colspan={span}>{escape(name)}</th>" for name, span in groups)
    head = f"<tr>{above}</tr>" * any(name for name, _ in groups)
    head += row("th", [heading for _, heading in table.columns])
    body = "\n".join(row("td", cells) for cells in table.rows)
    return (
        f"<div class=scrolls><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n"
        f"<p class=caption>{escape(table.caption)}</p>\n"
    )


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*<\[`$~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))


def _latex_character(character: str) -> str:
    if character in LATEX or PLAIN_LATEX.fullmatch(character):
        return LATEX.get(character, character)
    name = unicodedata.name(character, "").split()[-1:]
    if "\u03b1" <= character <= "ω" or character in GREEK_CAPITALS:
        return f"$\\{name[0].title() if character.isupper() else name[0].lower()}$"
    return rf"\texttt{{U+{ord(character):04X}}}"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _latex_row(cells: list[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"
