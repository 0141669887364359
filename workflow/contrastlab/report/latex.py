"""Sets tables and figures in LaTeX, so that they fit a two-column paper without being resized."""

import re
import textwrap
import unicodedata
from itertools import groupby

from contrastlab.report.labels import mark_collapsed
from contrastlab.report.typeset import Mean, TextTable, one_line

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

PAGE_WIDTH, COLUMN_GAP = 487, 6  # in points
FONTS = {
    "small": (4.9, "scriptsize"),
    "footnotesize": (4.5, "scriptsize"),
    "scriptsize": (4.2, "tiny"),
}
"""For each size, the mean width of a character in points, and the size of a standard deviation."""
LONGEST_LINE = 20  # characters of a row's label


def to_latex(table: TextTable, label: str = "table") -> str:
    """Where the width needs it, the name of a block of rows goes on a line above them."""
    skipped = int(table.text_columns > 1 and _font(table, 0) != "small")
    size, columns = _font(table, skipped), table.columns[skipped:]
    sides = "l" * (table.text_columns - skipped) + "r" * (len(table.columns) - table.text_columns)
    groups, rules, first = [], [], 1
    for group, members in groupby(group for group, _ in columns):
        span = len(list(members))
        groups.append(rf"\multicolumn{{{span}}}{{c}}{{{_latex(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
        first += span
    is_tight = size == "scriptsize"
    headings = map(_stacked, _heading_lines(table, is_tight)[skipped:], sides)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex(table.caption_with_bold())}}}",
        rf"\label{{tab:{_label(label)}}}",
        rf"\smallskip\{size}\setlength{{\tabcolsep}}{{{COLUMN_GAP / (4 if is_tight else 2):g}pt}}",
        rf"\begin{{tabular}}{{{sides}}}",
        r"\toprule",
        *([" & ".join(groups) + r" \\", " ".join(rules)] if rules else []),
        " & ".join(headings) + r" \\",
        *_body(table, skipped, std_size=FONTS[size][1]),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def figure_to_latex(file: str, caption: str, label: str, wide: bool) -> str:
    environment = "figure*" if wide else "figure"
    lines = [
        r"% Needs \usepackage{graphicx}.",
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]{{{file}}}",
        rf"\caption{{{_latex(caption)}}}",
        rf"\label{{fig:{_label(label)}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _body(table: TextTable, skipped: int, std_size: str) -> list[str]:
    lines, best, before = list[str](), table.best_cells(), None
    for number, row in enumerate(table.rows):
        cells = [_cell(cell, cell in best, std_size) for cell in row]
        if row[0] == before:
            cells[0] = ""
        elif table.text_columns > 1:
            lines.append(r"\midrule")
            if skipped:
                lines.append(rf"\multicolumn{{{len(row) - 1}}}{{l}}{{\emph{{{cells[0]}}}}} \\")
        else:  # each row is a block of its own, so only the summary is ruled off
            lines += [r"\midrule"] * (number in (0, table.summary_row))
            cells[0] = _stacked(_wrapped(str(row[0]), LONGEST_LINE), "l")
        lines.append(" & ".join(cells[skipped:]) + r" \\")
        before = row[0]
    return lines


def _cell(cell: str | Mean, bold: bool, std_size: str) -> str:
    if isinstance(cell, str):
        return _latex(re.sub(r"(?<!\S)-(?=\d)", "\u2212", cell))
    mean, std = cell.parts()
    mean = _latex(mean.replace("-", "\u2212") if cell.mean < 0 else mean)
    spread = rf"{{\{std_size}$\pm${std}}}" if std else ""
    mark = _latex(mark_collapsed("", cell.collapsed))
    return (rf"\textbf{{{mean}}}" if bold else mean) + spread + mark


def _font(table: TextTable, skipped: int) -> str:
    """Returns the largest size at which the columns fit, going by their counts of characters."""
    widths = [
        max([width, *(1.15 * len(line) for line in lines)])
        for width, lines in zip(_cell_widths(table), _heading_lines(table), strict=True)
    ][skipped:]
    room = PAGE_WIDTH - COLUMN_GAP * len(widths)
    return next((size for size in FONTS if sum(widths) * FONTS[size][0] <= room), "scriptsize")


def _cell_widths(table: TextTable) -> list[float]:
    def width(cell: str | Mean) -> float:
        mean, std = (cell, "") if isinstance(cell, str) else cell.parts()
        return 1.1 * len(mean) + 1.5 * bool(std) + 0.8 * len(std)

    return [
        max((width(row[n]) for row in table.rows), default=0) for n in range(len(table.columns))
    ]


def _heading_lines(table: TextTable, is_tight: bool = False) -> list[list[str]]:
    pairs = zip(table.columns, _cell_widths(table), strict=True)
    return [
        _wrapped(heading, max(round(width) - 3 * is_tight, 8), is_tight)
        for (_, heading), width in pairs
    ]


def _wrapped(text: str, width: int, at_hyphens: bool = False) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=at_hyphens)


def _stacked(lines: list[str], side: str) -> str:
    text = r"\\{}".join(map(_latex, lines))
    return rf"\shortstack[{side}]{{{text}}}" if len(lines) > 1 else text


def _label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)


def _latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))


def _latex_character(character: str) -> str:
    if character in LATEX or PLAIN_LATEX.fullmatch(character):
        return LATEX.get(character, character)
    name = unicodedata.name(character, "").split()[-1:]
    if "\u03b1" <= character <= "ω" or character in GREEK_CAPITALS:
        return f"$\\{name[0].title() if character.isupper() else name[0].lower()}$"
    return rf"\texttt{{U+{ord(character):04X}}}"
