"""Display names of data sets and methods, and the parts that captions share."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any

from contrastlab.config.methods import (
    BASELINES,
    ENCODER_METHODS,
    ENCODER_NAMES,
    WITH_RATIO,
    WORLD_MODEL_METHODS,
    recipe_of,
)
from contrastlab.jobs.outputs import Output, Row

COLLAPSE_MARK = "†"
PROBE_NOTES = {
    "standardised": "The probe reads standardised features, so their scale does not matter.",
    "benchmark": "The probe is the benchmark's, which depends on the features' scale.",
}
GRID_LABELS = {
    "shapes": "2D Shapes, movable",
    "cubes": "3D Cubes, movable",
    "shapes_immovable": "2D Shapes, immovable",
    "cubes_immovable": "3D Cubes, immovable",
}


def dataset_label(name: str) -> str:
    game = name.removesuffix("_full")
    return (
        GRID_LABELS.get(name) or ("" if game == name else "Full ") + game.replace("_", " ").title()
    )


def method_label(name: str, beta: float | None = None) -> str:
    """Returns the paper's name for a method. A custom method keeps its own."""
    if match := WITH_RATIO.fullmatch(name):
        return (
            f"{ENCODER_METHODS[match['method']].label} ({objective_label(name)}-{match['ratio']})"
        )
    label = BASELINES.get(name, name)
    if name in WORLD_MODEL_METHODS:
        label = WORLD_MODEL_METHODS[name].label
    elif name in ENCODER_NAMES:
        label = ENCODER_METHODS[name].label
    return label + ("" if beta is None else f" (β = {beta:g})")


def objective_label(method: str) -> str:
    return "GL-LL" if recipe_of(method).local_local else "GL"


def count_of(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number} {noun}s"


def over_seeds(seeds: Sequence[int]) -> str:
    return "mean ± standard deviation over " * (len(seeds) > 1) + count_of(len(seeds), "seed")


def mean_and_std(mean: float, std: float, decimals: int = 1) -> str:
    if isnan(mean):
        return "-"
    return f"{mean:.{decimals}f}" + ("" if isnan(std) else f" ± {std:.{decimals}f}")


def mark_collapsed(text: str, collapsed: object) -> str:
    return f"{text} {COLLAPSE_MARK}" if collapsed else text


def collapse_note(collapsed: Iterable[object], probed: bool = False) -> str:
    """Returns a sentence to append to a table's caption if any row is marked, or else nothing."""
    meaning = (
        "model, which gives most states one code or all one prediction, and gets at most chance"
    )
    meaning = "encoder, which tells a probe almost nothing" if probed else meaning
    return f" {COLLAPSE_MARK} marks a collapsed {meaning}." if any(collapsed) else ""


def collapsed_points_note(names: Iterable[str]) -> str:
    """Returns a sentence to append to a figure's caption that lists these points, or nothing."""
    listed = "; ".join(dict.fromkeys(names))
    return f" An encoder has collapsed in: {listed}." if listed else ""


def preset_note(name: str, at_scale: Iterable[str] = (), every: bool = False) -> str:
    """`at_scale` names what has the paper's settings, though the preset is scaled down."""
    if name == "paper":
        return "Preset: paper."
    if name == "smoke":
        return "Preset: smoke, which is scaled down so far that its scores mean nothing."
    if every:
        return f"Preset: {name}, which here has the paper's settings."
    names = " and ".join(dict.fromkeys(at_scale))
    return f"Preset: {name}, scaled down from the paper{', except for ' * bool(names)}{names}."


def presets_note(names: Iterable[str]) -> str:
    """Returns the `preset_note` of rows that come from several presets, or else nothing."""
    *others, last = dict.fromkeys(names)
    listed = f"Presets: {', '.join(others)} and {last}."
    return f"{listed} Compare only scores of the same scale." if others else ""


def scale_note(output: Output) -> str:
    """Returns the `preset_note` of a table or figure."""
    if several := presets_note([output.preset, *(row.preset for row in output.rows if row.preset)]):
        return several
    at_scale = [row for row in output.rows if row.at_scale]
    others = [row for row in output.rows if not row.at_scale]
    names = ["some of these runs"] if at_scale else []
    if not {row.dataset for row in at_scale} & {row.dataset for row in others}:
        names = [dataset_label(row.dataset) for row in at_scale]
    elif not {row.method for row in at_scale} & {row.method for row in others}:
        names = [method_label(row.method) for row in at_scale]
    return preset_note(output.preset, names, every=bool(at_scale) and not others)


def scale_label(output: Output, row: Row) -> str:
    return scale_name(output.origin_of(row)[0], row.at_scale)


def scale_name(preset: str, at_scale: bool) -> str:
    if at_scale:
        return "paper"
    return "changed" if preset == "paper" else preset


def changes_note(cells: Iterable[str]) -> str:
    """Returns a sentence to append that lists the changes in these `changes` cells, or nothing."""
    listed = dict.fromkeys(change for cell in cells if cell for change in cell.split("; "))
    # The user's `training.epochs` is copied into each data set's settings, and is said only once.
    shown = [one for one in listed if not any(one.endswith(f".{other}") for other in listed)]
    return f" Changed from the preset: {'; '.join(shown)}." if shown else ""


def welch_cells(test: Mapping[Any, Any], decimals: int) -> list[str]:
    """Returns the cells under WELCH_HEADINGS."""
    difference = f"{test['difference']:+.{decimals}f}"
    if test["reason"]:
        return [difference, f"not tested: {test['reason']}", *[""] * 5]
    formats = {"t": ".2f", "df": ".1f", "p": ".2g", "p_holm": ".2g", "effect_size": ".1f"}
    interval = f"{test['ci_low']:.{decimals}f} to {test['ci_high']:.{decimals}f}"
    return [difference, interval, *(format(test[name], form) for name, form in formats.items())]


WELCH_HEADINGS = ["Difference", "95% interval", "t", "df", "p", "Holm p", "Cohen's d"]
WELCH_NOTE = "For A vs B, the difference is A minus B; Cohen's d is that in standard deviations."
