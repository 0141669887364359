"""The models of Tables 1 and 3 under both ranking protocols, and under a linear probe."""

from dataclasses import replace
from itertools import product

import pandas as pd
from matplotlib.axes import Axes

from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import scores_of, table_note
from contrastlab.papers.negative_sampling.tables import RANKING_COLUMNS, text_table
from contrastlab.report.columns import Column
from contrastlab.report.labels import COLLAPSE_MARK, dataset_label, method_label
from contrastlab.report.scores import METRICS, PROTOCOLS, SCOPES, Level, ranking_cells
from contrastlab.report.style import COLUMN, GREY, LOOKS, fit_within, legend_above, new_figure
from contrastlab.report.writer import Writer

PANELS_ACROSS = 3


def write_protocols(output: Output, writer: Writer) -> None:
    """Writes each score by both protocols, beside the score of predicting no change."""
    scores, parts = scores_of(output, writer.source), []
    for cell in sorted(ranking_cells(output.horizons, SCOPES, METRICS)):
        of_cell = scores.long[scores.long["score"].str.endswith(cell.name)]
        labels = scores.labels.assign(**cell._asdict())
        renamed = replace(scores, long=of_cell.assign(score=of_cell["protocol"]), labels=labels)
        parts.append(renamed.by_row(PROTOCOLS))
    table = pd.concat(parts).sort_index(kind="stable")
    table.insert(
        list(table).index("described_mean"), "authors_no_change", table.pop("authors_no_change")
    )
    table.insert(
        list(table).index("seeds"), "described_no_change", table.pop("described_no_change")
    )

    steps, columns = max(output.horizons), []  # the text has one horizon, so that it fits a page
    headings = {"": "Authors'", "described_": "Described"}
    for cell, prefix in product(ranking_cells([steps]), headings):
        name, group = prefix + cell.name, cell.scope.title()
        columns += [
            Column(name, group, headings[prefix]),
            Column(f"{name}_no_change", group, "No change"),
        ]
    caption = (
        f"{steps}-step Hits@1 in percent, by the authors' protocol and by the one that their paper "
        "describes. Beside each is the score of the same encoder when it predicts no change."
    )
    shown = scores.by_row([column.name for column in columns[::2]])
    writer.csv(scores.by_seed("ranking", RANKING_COLUMNS), "_seeds")
    writer.table(table, text_table(output, shown, columns, caption))


def write_probes(output: Output, writer: Writer) -> None:
    """Writes each model's probe F1 beside its ranking scores."""
    scores, steps = scores_of(output, writer.source), max(output.horizons)
    group = f"{steps}-step Hits@1"
    ranked = {c.name: Column(c.name, group, c.scope.title()) for c in ranking_cells([steps])}
    table = scores.by_row(["f1", *ranked], beside=["majority_f1"])
    columns = [
        Column("f1", "Probe F1", "Codes", 2),
        Column("majority_f1", "Probe F1", "Majority", 2),
    ]
    caption = (
        "F1 of linear probes of the true state (RAM on Atari, positions in the grid worlds) on "
        "frozen, standardised codes, beside Hits@1 in percent by the authors' protocol."
    )
    writer.csv(scores.by_seed("probe", [*Level._fields, *ranked, "tied"], [*ranked]), "_seeds")
    writer.table(table, text_table(output, table, [*columns, *ranked.values()], caption))
    _draw_probes(output, table, writer)


def _draw_probes(output: Output, table: pd.DataFrame, writer: Writer) -> None:
    """Draws a panel for each data set, as their variables differ."""
    parts = table.groupby("dataset", sort=False)
    across = min(len(parts), PANELS_ACROSS)
    down = -(-len(parts) // across)
    note = (
        "How well linear probes read the state from standardised codes, against its ranking score. "
        "A larger marker has more slots, and the dashed line is the F1 of the commonest label. "
        f"{table_note(output, table['collapsed'])}"
    )
    with new_figure(
        writer.figure_paths(), max(COLUMN, 2.2 * across), 0.6 + 1.8 * down, note
    ) as drawn:
        panels = drawn.subplots(down, across, squeeze=False, sharey=True)
        for axes, (name, part) in zip(panels.flat, parts, strict=False):
            _panel(axes, part, f"hits1_global_{max(output.horizons)}")
            axes.set_title(dataset_label(str(name)))
            fit_within(axes, 100, "x")
            fit_within(axes, 1)
        for axes in panels.flat[len(parts) :]:
            axes.remove()
        drawn.supxlabel(f"Global {max(output.horizons)}-step Hits@1 (%)", size="medium")
        drawn.supylabel("Probe F1", size="medium")
        legend_above(drawn)


def _panel(axes: Axes, part: pd.DataFrame, ranking: str) -> None:
    axes.axhline(part["majority_f1"].mean(), color=GREY, ls="--", lw=0.7)
    spreads = dict.fromkeys(["f1_std", f"{ranking}_std"], 0)  # one seed has none
    for row in part.fillna(spreads).to_dict("records"):
        look, at = LOOKS[row["model"]], (row[f"{ranking}_mean"], row["f1_mean"])
        axes.errorbar(*at, row["f1_std"], row[f"{ranking}_std"], color=look["color"], lw=0.6)
        size, label = 2.5 + 0.6 * min(row["slots"], 8), method_label(row["model"])
        axes.plot(*at, ls="", label=label, clip_on=False, ms=size, mec="white", mew=0.3, **look)
        if row["collapsed"]:
            axes.annotate(COLLAPSE_MARK, at, (3, 3), textcoords="offset points", size=6)
