"""The models of Tables 1 and 3 under both ranking protocols, and under a linear probe."""

from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import (
    ALL_CELLS,
    ORIGIN_COLUMNS,
    ROW_COLUMNS,
    ROW_HEADINGS,
    beaten_cells,
    cell_values,
    first_values,
    mean_and_std_columns,
    ranking_scores,
    row_labels,
    summary_row,
    table_note,
    with_seeds_and_scale,
)
from contrastlab.report.labels import COLLAPSE_MARK, dataset_label, mean_and_std, method_label
from contrastlab.report.scores import Cell, majority_levels, probe_levels
from contrastlab.report.style import COLUMN, GREY, LOOKS, legend_above, new_figure
from contrastlab.report.typeset import TextTable
from contrastlab.report.writer import Writer
from contrastlab.storage.scores import read_probe_scores

STEPS = max(HORIZONS)
SCOPES = ("global", "local")
PROTOCOLS = {"authors": "Authors'", "described": "Described"}
RANKINGS = {f"hits1_{scope}_{STEPS}": Cell(scope, STEPS, "hits1") for scope in SCOPES}
PANELS_ACROSS = 3


def write_protocols(output: Output, writer: Writer) -> None:
    """Writes each score by both protocols, beside the score of predicting no change."""
    scores, records = ranking_scores(output, writer.source, ALL_CELLS), []
    for (_, run), cell in product(scores.groupby("row"), ALL_CELLS):
        figures: dict[str, object] = cell._asdict()
        for protocol in PROTOCOLS:
            figures |= mean_and_std_columns(protocol, cell_values(run, cell, protocol))
            figures[f"{protocol}_no_change"] = cell_values(run, cell, protocol, "no_change").mean()
        records.append(summary_row(run, figures))
    table = pd.DataFrame(records)
    writer.csv(scores, "_seeds")
    writer.table(table, _protocols_text_table(output, table, scores))


def _protocols_text_table(output: Output, table: pd.DataFrame, scores: pd.DataFrame) -> TextTable:
    """Returns only 10-step Hits@1, so that the table fits a page."""
    shown = table[(table["steps"] == STEPS) & (table["metric"] == "hits1")]
    by_scope = [shown[shown["scope"] == scope].to_dict("records") for scope in SCOPES]
    lines = []
    for row, *scopes in zip(output.rows, *by_scope, strict=True):
        line = row_labels(row, scopes[0]["collapsed"])
        for figures, protocol in product(scopes, PROTOCOLS):
            line.append(mean_and_std(figures[f"{protocol}_mean"], figures[f"{protocol}_std"]))
            line.append(f"{figures[f'{protocol}_no_change']:.1f}")
        lines.append(line)
    columns = [("", heading) for heading in ROW_HEADINGS] + [
        (scope.title(), heading)
        for scope, name in product(SCOPES, PROTOCOLS.values())
        for heading in (name, "No change")
    ]
    caption = (
        f"{STEPS}-step Hits@1 in percent, by the authors' protocol and by the one that their paper "
        "describes. Beside each is the score of the same encoder when it predicts no change. "
    )
    text = TextTable(
        columns, lines, caption + table_note(output, table["collapsed"]), text_columns=2
    )
    shown_at = dict(
        zip(range(3, len(columns), 2), product(RANKINGS.values(), PROTOCOLS), strict=True)
    )
    beaten = (
        place
        for column, (cell, protocol) in shown_at.items()
        for place in beaten_cells(scores, {column: cell}, protocol)
    )
    return with_seeds_and_scale(text.with_best_of_each_block(shown_at, beaten=beaten), output)


def write_probes(output: Output, writer: Writer) -> None:
    """Writes each model's probe F1 beside its ranking scores."""
    scores, records = _probe_scores(output, writer.source), []
    for _, run in scores[(scores["level"] == "dataset") & (scores["split"] == "test")].groupby(
        "row"
    ):
        figures = {
            k: v
            for name in ("f1", *RANKINGS)
            for k, v in mean_and_std_columns(name, run[name]).items()
        }
        records.append(summary_row(run, figures | {"majority_f1": run["majority_f1"].mean()}))
    table = pd.DataFrame(records)
    writer.csv(scores, "_seeds")
    writer.table(table, _probes_text_table(output, table, writer.source))
    _draw_probes(output, table, writer)


def _probe_scores(output: Output, source: Path) -> pd.DataFrame:
    """Returns a row for each seed, split and level."""
    ranked, records = ranking_scores(output, source, [*RANKINGS.values()]), []
    for number, row in enumerate(output.rows):
        for seed in row.seeds:
            run = ranked[(ranked.index == number) & (ranked["seed"] == seed)]
            before = {"row": number, **first_values(run, ROW_COLUMNS), "seed": seed}
            after: dict[str, object] = {
                name: cell_values(run, cell).item() for name, cell in RANKINGS.items()
            }
            after |= first_values(run, ["tied", *ORIGIN_COLUMNS, "run", "scale"])
            found = read_probe_scores(source / row.path(seed, row.probe_file))
            both = probe_levels(found, "dataset", "all"), majority_levels(found)
            for level, floor in zip(*both, strict=True):
                records.append(before | level._asdict() | {"majority_f1": floor.f1} | after)
    return pd.DataFrame(records).set_index("row")


def _probes_text_table(output: Output, table: pd.DataFrame, source: Path) -> TextTable:
    lines = [
        [
            *row_labels(row, figures["collapsed"]),
            mean_and_std(figures["f1_mean"], figures["f1_std"], 2),
            f"{figures['majority_f1']:.2f}",
            *(mean_and_std(figures[f"{name}_mean"], figures[f"{name}_std"]) for name in RANKINGS),
        ]
        for row, figures in zip(output.rows, table.to_dict("records"), strict=True)
    ]
    columns = [("", heading) for heading in ROW_HEADINGS]
    columns += [("Probe F1", "Codes"), ("Probe F1", "Majority")]
    columns += [(f"{STEPS}-step Hits@1", cell.scope.title()) for cell in RANKINGS.values()]
    caption = (
        "F1 of linear probes of the true state (RAM on Atari, positions in the grid worlds) on "
        "frozen, standardised codes, beside Hits@1 in percent by the authors' protocol. "
    )
    text = TextTable(
        columns, lines, caption + table_note(output, table["collapsed"]), text_columns=2
    )
    ranked_at = dict(enumerate(RANKINGS.values(), 5))
    beaten = [*beaten_cells(ranking_scores(output, source, []), ranked_at)]
    beaten += [(row, 3) for row in table.index[table["f1_mean"] <= table["majority_f1"]]]
    return with_seeds_and_scale(text.with_best_of_each_block([3, *ranked_at], (), beaten), output)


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
            _panel(axes, part)
            axes.set(title=dataset_label(str(name)), xlim=(0, 100), ylim=(0, 1))
        for axes in panels.flat[len(parts) :]:
            axes.remove()
        drawn.supxlabel(f"Global {STEPS}-step Hits@1 (%)", size="medium")
        drawn.supylabel("Probe F1", size="medium")
        legend_above(drawn)


def _panel(axes: Axes, part: pd.DataFrame) -> None:
    ranking = next(iter(RANKINGS))
    axes.axhline(part["majority_f1"].mean(), color=GREY, ls="--", lw=0.7)
    spreads = dict.fromkeys(["f1_std", f"{ranking}_std"], 0)  # one seed has none
    for row in part.fillna(spreads).to_dict("records"):
        look, at = LOOKS[row["model"]], (row[f"{ranking}_mean"], row["f1_mean"])
        axes.errorbar(*at, row["f1_std"], row[f"{ranking}_std"], color=look["color"], lw=0.6)
        size, label = 2.5 + 0.6 * min(row["slots"], 8), method_label(row["model"])
        axes.plot(*at, ls="", label=label, clip_on=False, ms=size, mec="white", mew=0.3, **look)
        if row["collapsed"]:
            axes.annotate(COLLAPSE_MARK, at, (3, 3), textcoords="offset points", size=6)
