"""Figures 1, 2, 5 and 7, which show frames, codes and maps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from contrastlab.data.reader import read_parts
from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import origin_note
from contrastlab.report.labels import dataset_label, method_label
from contrastlab.report.style import BLUE, COLUMN, GREY, ORANGE, PINK, SKY, new_figure
from contrastlab.report.writer import Writer
from contrastlab.storage.arrays import Arrays, read_arrays

OBJECTS = {1: "Blue triangle (immovable)", 3: "Purple circle (movable)"}


# Top, left, height and width in a frame of Space Invaders.
ZOOMS = {"Aliens": (15, 6, 17, 27), "Ship": (37, 6, 13, 27)}


def draw_figure1(output: Output, writer: Writer) -> None:
    """Draws an early frame of each data set's first episode."""
    firsts = [next(read_parts(writer.source / path, 1)) for path in output.sources]
    frames = {first.about["dataset"]: first.frames[1] for first in firsts}
    writer.arrays(frames)
    caption = "A frame of each data set, as the models see it."
    with new_figure(writer.figure_paths(), COLUMN, COLUMN / len(frames) + 0.2, caption) as drawn:
        panels = drawn.subplots(1, len(frames), squeeze=False)[0]
        for axes, (name, frame) in zip(panels, frames.items(), strict=True):
            _show(axes, frame, dataset_label(name).partition(",")[0])


def draw_figure2(output: Output, writer: Writer) -> None:
    legend = (
        "The codes of test states (points) and predicted moves (lines), in the slot that best "
        "follows each object. Below each is how much of the slot's variance the object's position "
        "explains."
    )
    _write(output, writer, select_moves, draw_moves, 3.3, legend)


def draw_figure5(output: Output, writer: Writer) -> None:
    _write(output, writer, dict, draw_decoded, 4.3, "True frames, and decoded 10-step predictions.")


def draw_figure7(output: Output, writer: Writer) -> None:
    legend = "Each slot's map of one test state, from 0 (dark) to 1, and its codes of test states."
    _write(output, writer, select_maps, draw_maps, 3.2, legend)


def _write(
    output: Output,
    writer: Writer,
    select: Callable[[Arrays], Arrays],
    draw: Callable[[Figure, Arrays], None],
    height: float,
    legend: str,
) -> None:
    """Stacks what `select` takes from each model's arrays, writes that, and draws it."""
    seed = output.seeds[0]
    selected = [select(read_arrays(writer.source / row.path(seed))) for row in output.rows]
    arrays = {name: np.stack([one[name] for one in selected]) for name in selected[0]}
    arrays["models"] = np.array([method_label(row.method, row.beta) for row in output.rows])
    writer.arrays(arrays)
    with new_figure(
        writer.figure_paths(), COLUMN, height, f"{legend} Seed {seed}. {origin_note(output)}"
    ) as drawn:
        draw(drawn, arrays)


def select_moves(latents: Arrays) -> Arrays:
    slots, explained = match_slots(latents["codes"], latents["states"])
    slots, explained = slots[list(OBJECTS)], explained[list(OBJECTS)]
    return {
        "slots": slots,
        "explained": explained,
        "codes": latents["codes"][:, slots, :2],
        "predicted": latents["predicted"][:, slots, :2],
    }


def draw_moves(drawn: Figure, arrays: Arrays) -> None:
    panels = drawn.subplots(len(OBJECTS), len(arrays["models"]))
    for column, model in enumerate(arrays["models"]):
        # One scale for both slots of a model, or a slot that barely moves would look busy.
        reach = 0.6 * np.ptp(arrays["codes"][column], axis=0).max() or 1
        for row, name in enumerate(OBJECTS.values()):
            axes = panels[row, column]
            codes, predicted = (arrays[key][column, :, row] for key in ("codes", "predicted"))
            moves = list(np.stack([codes, predicted], 1))
            axes.add_collection(
                LineCollection(moves, color=GREY, lw=0.3, alpha=0.4, rasterized=True)
            )
            axes.scatter(*codes.T, s=3, color=(BLUE, PINK)[row], lw=0, zorder=2, rasterized=True)
            x, y = (codes.min(0) + codes.max(0)) / 2
            axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
            slot, share = arrays["slots"][column, row], arrays["explained"][column, row]
            axes.set_xlabel(f"Slot {slot + 1}: {share:.0%} explained")
            panels[row, 0].set_ylabel(name.replace(" (", "\n("))
            axes.locator_params(nbins=3)
            axes.grid(visible=False)
        panels[0, column].set_title(model)


def select_maps(latents: Arrays) -> Arrays:
    return {"frame": latents["frame"], "maps": latents["maps"], "codes": latents["codes"][..., :2]}


def draw_maps(drawn: Figure, arrays: Arrays) -> None:
    parts = np.ravel(np.array(drawn.subfigures(len(arrays["models"])), object))
    for part, model, frame, maps, codes in zip(
        parts, *(arrays[key] for key in ("models", "frame", "maps", "codes")), strict=True
    ):
        part.suptitle(model)
        top, bottom = part.subplots(2, 1 + len(maps))
        _show(top[0], frame, "State")
        reach = 0.6 * np.ptp(codes, axis=0).max() or 1
        for slot, (above, below) in enumerate(zip(top[1:], bottom[1:], strict=True)):
            above.imshow(maps[slot], vmin=0, vmax=1, cmap="viridis", interpolation="nearest")
            above.set(title=f"Slot {slot + 1}", xticks=[], yticks=[])
            below.scatter(*codes[:, slot].T, s=1, color=BLUE, lw=0, rasterized=True, label="All")
            below.scatter(*codes[0, slot], s=14, color=ORANGE, ec="black", lw=0.4, label="This")
            x, y = (codes[:, slot].min(0) + codes[:, slot].max(0)) / 2
            below.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
            below.set(xticks=[], yticks=[])
        bottom[0].axis("off")
        key = bottom[1].get_legend_handles_labels()
        bottom[0].legend(*key, loc="center", frameon=False, handlelength=0.5).set_in_layout(False)


def draw_decoded(drawn: Figure, arrays: Arrays) -> None:
    """Draws a row for each episode, and then zooms of the first."""
    columns = [arrays["true"][0], *arrays["decoded"]]
    titles = ["True", *(model.replace(" (", "\n(") for model in arrays["models"])]
    episodes = len(columns[0])
    heights = [1] * episodes + [height / width for _, _, height, width in ZOOMS.values()]
    panels = drawn.subplots(len(heights), len(columns), height_ratios=heights)
    for column, frames, title in zip(panels.T, columns, titles, strict=True):
        for row, frame in enumerate(frames):
            _show(column[row], frame, "" if row else title)
        for axes, (top, left, height, width) in zip(column[episodes:], ZOOMS.values(), strict=True):
            _show(axes, frames[0][:, top : top + height, left : left + width])
            corner = (left - 0.5, top - 0.5)
            column[0].add_patch(Rectangle(corner, width, height, fill=False, ec=SKY, lw=0.6))
    names = [f"Episode {row}" for row in range(episodes)] + list(ZOOMS)
    for axes, name in zip(panels[:, 0], names, strict=True):
        axes.set_ylabel(name)


def _show(axes: Axes, frame: NDArray[np.uint8], title: str = "") -> None:
    """Draws a frame (3, height, width) with sharp pixels."""
    axes.imshow(frame.transpose(1, 2, 0), interpolation="nearest")
    axes.set(title=title, xticks=[], yticks=[])


def match_slots(
    codes: NDArray[np.floating], states: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Returns a distinct slot for each object, and the share of its variance that is explained.

    `codes` are (states, slots, size). `states` are (states, 2 * objects): rows and columns.
    """
    places = np.split(states, states.shape[1] // 2, axis=1)
    explained = np.array([_explained(codes.astype(np.float64), place) for place in places])
    objects, slots = linear_sum_assignment(explained, maximize=True)
    return slots, explained[objects, slots]


def _explained(codes: NDArray[np.float64], place: NDArray[Any]) -> NDArray[np.float64]:
    """Returns for each slot the variance of its mean code per cell, over its whole variance."""
    _, cell = np.unique(place, axis=0, return_inverse=True)
    means = np.stack([codes[cell == number].mean(0) for number in range(cell.max() + 1)])
    between, total = means[cell].var(0).sum(1), codes.var(0).sum(1)
    shares: NDArray[np.float64] = between / np.where(total > 0, total, np.inf)
    return shares
