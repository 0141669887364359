"""Pictures that show whether a collection or a training went well."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.progress import log
from contrastlab.report.style import PALETTE, new_figure, plain
from contrastlab.storage.files import LOGGED, SUMMARY, write_json

ROWS, COLUMNS = 8, 12
GAP = 2  # white pixels around a frame
SMOOTHING = 50  # games
TERM_LABELS = {
    "positive": "Loss: pull-close term",
    "negative": "Loss: push-apart term",
    "loss": "Training loss",
}


def shown_frames(spans: list[range]) -> dict[int, range]:
    """Returns the numbers of the first frames of evenly spaced episodes."""
    return {n: spans[n][:COLUMNS] for n in np.linspace(0, len(spans) - 1, ROWS).astype(int)}


def draw_contact_sheet(
    episodes: Mapping[int, NDArray[np.uint8]], title: str, path: Path, row: str = "Episode"
) -> None:
    """Draws each episode as a row of frames."""
    count, margins = max(map(len, episodes.values())), [(0, 0)] + [(GAP // 2, GAP // 2)] * 2
    tiles = np.stack(
        [np.pad(e, [(0, count - len(e)), *margins], constant_values=255) for e in episodes.values()]
    )
    tiles = tiles[:, :, : 3 if tiles.shape[2] >= 3 else 1]  # of stacked frames, the first
    rows, _, channels, height, width = tiles.shape
    sheet = tiles.transpose(0, 3, 1, 4, 2).reshape(rows * height, -1, channels)

    with new_figure([path], 0.8 * max(count, 4) + 0.6, 0.8 * rows * height / width + 0.7) as drawn:
        axes = drawn.subplots()
        axes.imshow(sheet.repeat(3 // channels, 2), extent=(0, count, rows, 0))
        axes.set_aspect(height / width)
        axes.set_xticks(np.arange(count) + 0.5, map(str, range(count)))
        axes.set_yticks(np.arange(rows) + 0.5, map(str, episodes))
        axes.set(title=plain(title), xlabel="Frame", ylabel=row)
        axes.grid(visible=False)


def summarise_episodes(episodes: Episodes) -> dict[str, Any]:
    """Attempts kept, distinct starts and, where they vary, warm-up lengths."""
    discarded = {
        name.removeprefix("discarded_"): int(counts.sum())
        for name, counts in episodes.details.items()
        if name.startswith("discarded_")
    }
    attempts = len(episodes) + sum(discarded.values())
    states = episodes.first_states()
    warmup = episodes.details.get("warmup")
    return {
        "episodes": len(episodes),
        "attempts": attempts,
        "share_kept": round(len(episodes) / attempts, 4),
        "discarded": discarded,
        "distinct_starts": None if states is None else len(np.unique(states, axis=0)),
        "warmup": None if warmup is None else _spread(warmup),
        "about": episodes.about,
    }


def _spread(values: NDArray[np.integer]) -> dict[str, float]:
    return {
        "min": int(values.min()),
        "median": float(np.median(values)),
        "mean": round(float(values.mean()), 2),
        "max": int(values.max()),
    }


def draw_result(result: Path, title: str) -> None:
    """Draws a picture beside the episodes, agent or model that a job has made."""
    if result.suffix == ".h5":
        describe_data(result, title, result.with_name("sheet.png"))
    elif result.name == "agent.pt":
        draw_agent_curve(result.with_name("curve.csv"), title, result.with_name("curve.png"))
    elif len(pd.read_csv(curve := result.with_name("loss.csv"))):  # a diverged candidate has none
        draw_loss_curve(curve, title, result.with_name("loss.png"))


def describe_data(episodes: Path, title: str, out: Path) -> None:
    """Writes a split's summary and contact sheet."""
    split = read_without_frames(episodes)
    facts = summarise_episodes(split)
    caption = f"{title}: {facts['episodes']:,} episodes"
    if facts["distinct_starts"]:
        caption += f", {facts['distinct_starts']:,} distinct starts"
    if facts["warmup"]:
        caption += (
            f", {facts['share_kept']:.0%} of attempts kept, "
            f"{split.about['policy']} warm-up of {facts['warmup']['mean']:.0f} steps on average"
        )
    log.info(caption)
    write_json(out.with_name("summary.json"), SUMMARY, facts)
    shown = shown_frames(split.spans())
    frames = dict(zip(shown, read_frames(episodes, shown.values()), strict=True))
    draw_contact_sheet(frames, title, out)


def draw_loss_curve(curve: Path, title: str, out: Path) -> None:
    """Draws a panel for each loss term and logged value, and one for validation scores."""
    terms, validation = (
        pd.read_csv(curve).groupby("term", sort=False),
        curve.with_name("validation.csv"),
    )
    count = len(terms) + validation.exists()
    with new_figure([out], 3.2 * count + validation.exists(), 2.6) as drawn:
        drawn.suptitle(title)
        panels = drawn.subplots(1, count, squeeze=False)[0]
        if validation.exists():
            _draw_validation(panels[-1], pd.read_csv(validation))
        for axes, (term, points) in zip(panels, terms, strict=False):
            axes.plot(points["step"], points["value"])
            scale = "log" if (points["value"] > 0).all() else "linear"
            label = TERM_LABELS.get(name := str(term), f"Loss: {name}")
            label = name.removeprefix(LOGGED) if name.startswith(LOGGED) else label
            axes.set(xlabel="Training step", ylabel=label, yscale=scale)


def _draw_validation(axes: Axes, scores: pd.DataFrame) -> None:
    for term, points in scores.groupby("term", sort=False):
        _, scope, steps = str(term).split("_")
        look: dict[str, Any] = {
            "color": PALETTE[HORIZONS.index(int(steps))],
            "ls": "-" if scope == "global" else "--",
        }
        axes.plot(points["step"], points["value"], label=f"{steps}-step, {scope}", **look)
    axes.set(xlabel="Training step", ylabel="Validation Hits@1 (%)")
    axes.legend(fontsize=6, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def draw_agent_curve(curve: Path, title: str, out: Path) -> None:
    """Draws the score of each game that an agent finished."""
    games = pd.read_csv(curve)
    with new_figure([out], 5, 3) as drawn:
        axes = drawn.subplots()
        axes.set(title=title, xlabel="Agent step", ylabel="Score")
        if games.empty:
            axes.text(0.5, 0.5, "No game was finished", ha="center")
            return
        mean = games["score"].rolling(SMOOTHING, min_periods=1).mean()
        axes.plot(games["step"], games["score"], ".", alpha=0.3, markersize=3, label="One game")
        axes.plot(games["step"], mean, label=f"Mean of the last {SMOOTHING}")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="upper left")
