"""Figures 2 and 7 of Biza et al.: inside the baseline and ER, on immovable 2D Shapes.

Each figure has a function that picks its arrays from a model's, and one that draws them. The picked
arrays are stacked, with a first axis of models.
"""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from contrastlab.report.frame_figures import show
from contrastlab.report.slots import match_slots
from contrastlab.report.style import GREY, PALETTE
from contrastlab.storage.arrays import Arrays

OBJECTS = {1: "Blue triangle (immovable)", 3: "Purple circle (movable)"}


def pick_moves(latents: Arrays) -> Arrays:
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
            axes.scatter(*codes.T, s=3, color=PALETTE[4 * row], lw=0, zorder=2, rasterized=True)
            x, y = (codes.min(0) + codes.max(0)) / 2
            axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
            slot, share = arrays["slots"][column, row], arrays["explained"][column, row]
            axes.set_xlabel(f"Slot {slot + 1}: {share:.0%} explained")
            panels[row, 0].set_ylabel(name.replace(" (", "\n("))
            axes.locator_params(nbins=3)
            axes.grid(visible=False)
        panels[0, column].set_title(model)


def pick_maps(latents: Arrays) -> Arrays:
    return {"frame": latents["frame"], "maps": latents["maps"], "codes": latents["codes"][..., :2]}


def draw_maps(drawn: Figure, arrays: Arrays) -> None:
    parts = np.ravel(np.array(drawn.subfigures(len(arrays["models"])), object))
    for part, model, frame, maps, codes in zip(
        parts, *(arrays[key] for key in ("models", "frame", "maps", "codes")), strict=True
    ):
        part.suptitle(model)
        top, bottom = part.subplots(2, 1 + len(maps))
        show(top[0], frame, "State")
        reach = 0.6 * np.ptp(codes, axis=0).max() or 1
        for slot, (above, below) in enumerate(zip(top[1:], bottom[1:], strict=True)):
            above.imshow(maps[slot], vmin=0, vmax=1, cmap="viridis", interpolation="nearest")
            above.set(title=f"Slot {slot + 1}", xticks=[], yticks=[])
            below.scatter(
                *codes[:, slot].T, s=1, color=PALETTE[0], lw=0, rasterized=True, label="All"
            )
            below.scatter(*codes[0, slot], s=14, color=PALETTE[1], ec="black", lw=0.4, label="This")
            x, y = (codes[:, slot].min(0) + codes[:, slot].max(0)) / 2
            below.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
            below.set(xticks=[], yticks=[])
        bottom[0].axis("off")
        key = bottom[1].get_legend_handles_labels()
        bottom[0].legend(*key, loc="center", frameon=False, handlelength=0.5).set_in_layout(False)
