"""The search over ratios, and BVS-DIM against ST-DIM game by game."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from contrastlab.config.methods import REFERENCE, recipe
from contrastlab.report.bvsdim import words
from contrastlab.report.bvsdim.per_seed import SPLITS, at_level
from contrastlab.report.per_seed import collapsed
from contrastlab.report.statistics import Sample, interval
from contrastlab.report.style import COLUMN, GREY, MARKERS, PALETTE, figure, legend_above
from contrastlab.report.words import collapse_of
from contrastlab.settings.bvsdim.jobs import OutputJob


def points(job: OutputJob, per_seed: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds with their 95% intervals, for each game and for the mean of the games."""
    records = []
    for split in SPLITS:
        for method, scores in at_level(per_seed, "game", split).groupby("method", sort=False):
            name, games = str(method), scores["game"].nunique()
            labels = {"method": name, "objective": words.objective(name)}
            for game, part in [*scores.groupby("game", sort=False), ("mean", scores)]:
                sample = Sample.of(part.groupby("seed")["f1"].mean().tolist())
                low, high = interval(sample)
                records.append(
                    {"game": game, **labels, "ratio": recipe(name).ratio, "split": split}
                    | {"f1_mean": sample.mean, "ci_low": low, "ci_high": high}
                    | {"games": games if game == "mean" else 1, "seeds": sample.size}
                    | {"collapsed": collapsed(part)}
                    | {"preset": job.preset, "changes": "; ".join(job.changes)}
                )
    return pd.DataFrame(records)


def draw_ratios(job: OutputJob, table: pd.DataFrame, paths: Sequence[Path]) -> None:
    """On validation frames, as a search must be."""
    table = table[table["split"] == "validation"]
    games, ratios = list(table["game"].unique()), sorted(table["ratio"].unique())
    down = -(-len(games) // 2)
    with figure(paths, COLUMN, 0.6 + 1.2 * down, _note(job, table, "validation")) as drawn:
        panels = drawn.subplots(down, 2, squeeze=False)
        for axes, game in zip(panels.flat, games, strict=False):
            lines = table[table["game"] == game].groupby("objective")
            for (objective, line), colour, marker in zip(lines, PALETTE, MARKERS, strict=False):
                band = line["ratio"], line["ci_low"], line["ci_high"]
                axes.fill_between(*band, color=colour, alpha=0.18, lw=0)
                axes.plot(band[0], line["f1_mean"], color=colour, marker=marker, label=objective)
            axes.set(title=words.game(game), xticks=ratios[:: -(-len(ratios) // 3)])
        for axes in panels.flat[len(games) :]:
            axes.remove()
        for axes in panels[:, 0]:
            axes.set_ylabel("Validation F1")
        drawn.supxlabel("Ratio", size="medium")
        legend_above(drawn)


def draw_games(job: OutputJob, table: pd.DataFrame, paths: Sequence[Path]) -> None:
    """Games are in the order of ST-DIM's score, with their mean at the bottom."""
    table = table[table["split"] == "test"]
    reference = table[(table["method"] == REFERENCE) & (table["game"] != "mean")]
    games = [*reference.sort_values("f1_mean", ascending=False)["game"], "mean"]
    methods = [REFERENCE, *(name for name in table["method"].unique() if name != REFERENCE)]
    with figure(paths, COLUMN, 1.1 + 0.24 * len(games), _note(job, table, "test")) as drawn:
        axes = drawn.subplots()
        for number, method in enumerate(methods):
            line = table[table["method"] == method].set_index("game").loc[games]
            # Apart a little, so that intervals do not hide each other.
            heights = np.arange(len(games)) + 0.6 * (number / (len(methods) - 1) - 0.5)
            colour = PALETTE[(number - 1) % len(PALETTE)] if number else GREY
            axes.hlines(heights, line["ci_low"], line["ci_high"], color=colour, lw=0.7)
            marker = MARKERS[number % len(MARKERS)]
            axes.plot(line["f1_mean"], heights, marker, color=colour, label=words.method(method))
        mean = f"Mean of {len(games) - 1}"
        axes.set_yticks(range(len(games)), [*map(words.game, games[:-1]), mean])
        axes.set_yticks(np.arange(len(games) - 1) + 0.5, minor=True)
        axes.grid(axis="y", visible=False)
        axes.grid(axis="y", which="minor", visible=True, lw=0.4)
        axes.set(xlim=(0, 1), ylim=(len(games) - 0.5, -0.5), xlabel="Probe F1")
        legend_above(drawn, most_columns=2)


def _note(job: OutputJob, table: pd.DataFrame, split: str) -> str:
    seeds = words.count(len(job.seeds), "seed")
    spread = f"means and 95% intervals over {seeds}" if len(job.seeds) > 1 else seeds
    flagged = table[(table["collapsed"] > 0) & (table["game"] != "mean")][["game", "method"]]
    names = (f"{words.game(game)}, {words.method(method)}" for game, method in flagged.to_numpy())
    return f"On {split} frames; {spread}. {words.origin(job)}{collapse_of(names)}"
