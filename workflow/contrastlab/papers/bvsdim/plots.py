"""The search over ratios, BVS-DIM against ST-DIM game by game, and each method's views."""

import numpy as np
import pandas as pd
from scipy.ndimage import binary_dilation

from contrastlab.config.methods import REFERENCE_METHOD, method_named
from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import (
    at_level,
    how_made,
    interval_over_games,
    probe_scores,
    provenance_columns,
)
from contrastlab.report.labels import (
    collapsed_points_note,
    count_of,
    dataset_label,
    method_label,
    objective_label,
    preset_note,
)
from contrastlab.report.scores import PROBE_SPLITS
from contrastlab.report.statistics import Sample, interval
from contrastlab.report.style import (
    COLUMN,
    GREY,
    MARKERS,
    PALETTE,
    fit_within,
    legend_above,
    line_with_interval,
    new_figure,
)
from contrastlab.report.summaries import count_collapsed
from contrastlab.report.writer import SHORT_FLOATS, Writer
from contrastlab.storage.arrays import read_arrays

VIEW_ROWS = ["Anchor", "First view", "Second view", "Changed pixels"]
FEW_CHANGED = 0.02
BOOTSTRAP = ("bootstrap_low", "bootstrap_high")


def draw_ratios(output: Output, writer: Writer) -> None:
    """Draws F1 by ratio on validation frames, since a search must not see test frames."""
    table = _write_points(output, writer).query("split == 'validation'")
    games, ratios = list(table["game"].unique()), sorted(table["ratio"].unique())
    down = -(-len(games) // 2)
    with new_figure(
        writer.figure_paths(),
        COLUMN,
        0.6 + 1.2 * down,
        "Probe F1 by the ratio, which is the anchor's share of each view. "
        + _note(output, table, "validation"),
    ) as drawn:
        panels = drawn.subplots(down, 2, squeeze=False)
        for axes, game in zip(panels.flat, games, strict=False):
            lines = table[table["game"] == game].groupby("objective")
            for (objective, line), colour, marker in zip(lines, PALETTE, MARKERS, strict=False):
                look = {"color": colour, "marker": marker, "label": objective}
                line_with_interval(axes, line, "ratio", "f1_mean", **look)
            axes.set(title=dataset_label(game), xticks=ratios[:: -(-len(ratios) // 3)])
            fit_within(axes, 1)
        for axes in panels.flat[len(games) :]:
            axes.remove()
        for axes in panels[:, 0]:
            axes.set_ylabel("Validation F1")
        drawn.supxlabel("Ratio", size="medium")
        legend_above(drawn)


def draw_games(output: Output, writer: Writer) -> None:
    """Games are in the order of ST-DIM's score, with their mean at the bottom."""
    table = _write_points(output, writer).query("split == 'test'")
    reference = table[(table["method"] == REFERENCE_METHOD) & (table["game"] != "mean")]
    games = [*reference.sort_values("f1_mean", ascending=False)["game"], "mean"]
    methods = [
        REFERENCE_METHOD,
        *(name for name in table["method"].unique() if name != REFERENCE_METHOD),
    ]
    with new_figure(
        writer.figure_paths(),
        COLUMN,
        1.1 + 0.24 * len(games),
        "Probe F1 by game. The mean's interval is from a bootstrap over games. "
        + _note(output, table, "test"),
    ) as drawn:
        axes = drawn.subplots()
        for number, method in enumerate(methods):
            line = table[table["method"] == method].set_index("game").loc[games]
            # Apart a little, so that intervals do not hide each other.
            heights = np.arange(len(games)) + 0.6 * (number / (len(methods) - 1) - 0.5)
            colour = PALETTE[(number - 1) % len(PALETTE)] if number else GREY
            low, high = (
                line[f"bootstrap_{end}"].fillna(line[f"ci_{end}"]) for end in ("low", "high")
            )
            axes.hlines(heights, low, high, color=colour, lw=0.7)
            marker = MARKERS[number % len(MARKERS)]
            axes.plot(line["f1_mean"], heights, marker, color=colour, label=method_label(method))
        mean = f"Mean of {len(games) - 1}"
        axes.set_yticks(range(len(games)), [*map(dataset_label, games[:-1]), mean])
        axes.set_yticks(np.arange(len(games) - 1) + 0.5, minor=True)
        axes.grid(axis="y", visible=False)
        axes.grid(axis="y", which="minor", visible=True, lw=0.4)
        fit_within(axes, 1, "x")
        axes.set(ylim=(len(games) - 0.5, -0.5), xlabel="Probe F1")
        legend_above(drawn, most_columns=2)


def _write_points(output: Output, writer: Writer) -> pd.DataFrame:
    """Means over seeds with their 95% intervals, for each game and for the mean of the games."""
    per_seed, records = probe_scores(output, writer.source), []
    for split in PROBE_SPLITS:
        for method, scores in at_level(per_seed, "game", split).groupby("method", sort=False):
            name, games = str(method), scores["game"].nunique()
            labels = {"method": name, "objective": objective_label(name)}
            for game, part in [*scores.groupby("game", sort=False), ("mean", scores)]:
                sample = Sample.of(part.groupby("seed")["f1"].mean().tolist())
                low, high = interval(sample)
                records.append(
                    {"game": game, **labels, "ratio": _ratio(name), "split": split}
                    | {"f1_mean": sample.mean, "ci_low": low, "ci_high": high}
                    | {"games": games if game == "mean" else 1, "seeds": sample.size}
                    | {"collapsed": count_collapsed(part)}
                    | provenance_columns(output)
                    | dict(zip(BOOTSTRAP, interval_over_games(part, "f1"), strict=True))
                )
    points = pd.DataFrame(records)
    writer.csv(points, floats=SHORT_FLOATS)
    return points


def _note(output: Output, table: pd.DataFrame, split: str) -> str:
    seeds = count_of(len(output.seeds), "seed")
    spread = f"means and 95% intervals over {seeds}" if len(output.seeds) > 1 else seeds
    flagged = table[(table["collapsed"] > 0) & (table["game"] != "mean")][["game", "method"]]
    names = (
        f"{dataset_label(game)}, {method_label(method)}" for game, method in flagged.to_numpy()
    )
    return f"On {split} frames; {spread}. {how_made(output)}{collapsed_points_note(names)}"


def draw_views(output: Output, writer: Writer) -> None:
    arrays = read_arrays(writer.source / output.sources[0])
    writer.arrays(arrays)
    methods = arrays["methods"].tolist()
    note = (
        f"A frame of {dataset_label(str(arrays['game']))} (the anchor), and each method's views. "
        "The last row marks where a view differs from its anchor, with a margin of one pixel where "
        "the changes are few. Below it is the mean share of changed pixels, over "
        f"{arrays['anchors']} training frames. "
        f"{preset_note(output.preset)}"
    )
    width = 2 * COLUMN + 0.2
    with new_figure(
        writer.figure_paths(), width, 0.5 + 5.2 * width / max(len(methods), 6), note
    ) as drawn:
        panels = drawn.subplots(len(VIEW_ROWS), len(methods), squeeze=False)
        for column, method, share in zip(panels.T, methods, arrays["changed"], strict=True):
            frames = arrays[method]
            for axes, frame in zip(column, frames, strict=False):
                axes.imshow(frame, cmap="gray", vmin=0, vmax=255)
            changed = (frames[1:] != frames[0]).any(0)
            marks = (
                binary_dilation(changed, np.ones((3, 3)))
                if changed.mean() < FEW_CHANGED
                else changed
            )
            column[-1].imshow(marks, cmap="Reds", vmin=0, vmax=1.2)
            column[0].set_title(_title(method), size=6.5)
            column[-1].set_xlabel(f"{share:.{2 if share < 0.1 else 0}%}")
            for axes in column:
                axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, row in zip(panels[:, 0], VIEW_ROWS, strict=True):
            axes.set_ylabel(row)


def _title(method: str) -> str:
    """Returns a method's label without its loss, which does not change the views."""
    name, ratio = method_label(method), _ratio(method)
    if not method.startswith("bvsdim"):
        return name
    return f"{name.partition(' ')[0]},\n" + (f"ratio {ratio:g}" if ratio else "consecutive")


def _ratio(method: str) -> object:
    return method_named(method).options.get("ratio")
