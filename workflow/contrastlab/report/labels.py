"""Display names of data sets and methods, and the parts that captions share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from contrastlab.config.methods import BASELINES, METHODS, WITH_RATIO, method_named
from contrastlab.jobs.outputs import Output, Row

COLLAPSE_MARK = "†"
PROBE_NOTES = {
    "standardised": "The probe reads standardised features, so their scale does not matter.",
    "benchmark": "The probe is the benchmark's, which depends on the features' scale.",
    "whitened": "The probe reads whitened features, as our encoder recipe makes its own.",
}
GRID_LABELS = {
    "shapes": "2D Shapes, movable",
    "cubes": "3D Cubes, movable",
    "shapes_immovable": "2D Shapes, immovable",
    "cubes_immovable": "3D Cubes, immovable",
}
SECTIONS = {
    **{name: METHODS[name].label for name in ("cswm", "cswm_nce", "world_model_ae")},
    **{"full_atari": "full Atari", "short_atari": "short Atari", "grids": "the grid worlds"},
    **{"shapes": "2D Shapes", "cubes": "3D Cubes", "three_bodies": "three bodies"},
    **{"bvsdim": "encoders", "probe": "probes", "probes": "probes", "set_refiner": "SRN"},
    **{"a3c": "the warm-up agent", "planning": "planning", "cem": "planning", "ranking": "ranking"},
    **{f"{kind}{n}": f"{kind.title()} {n}" for kind in ("table", "figure") for n in range(1, 8)},
}
"""The words for the sections of the settings."""
SILENT = ("training", "network", "data", "games", "loss")
PARTS = {"train": "training", "default": "usual", "full_atari": "full-Atari"}
PARTS |= {split: split for split in ("test", "validation", "pretraining", "probing")}


def dataset_label(name: str) -> str:
    game = name.removesuffix("_full")
    return (
        GRID_LABELS.get(name) or ("" if game == name else "Full ") + game.replace("_", " ").title()
    )


def method_label(name: str, beta: float | None = None) -> str:
    """Returns the paper's name for a method. A custom method keeps its own."""
    if match := WITH_RATIO.fullmatch(name):
        return f"{METHODS[match['method']].label} ({objective_label(name)}-{match['ratio']})"
    label = METHODS[name].label if name in METHODS else BASELINES.get(name, name)
    return label + ("" if beta is None else f" (β = {beta:g})")


def row_label(row: Row) -> str:
    return row.label or method_label(row.method, row.beta)


def objective_label(method: str) -> str:
    """ST-DIM has the local-local term unless its options say otherwise."""
    usual = method != "bvsdim_consecutive"
    return "GL-LL" if method_named(method).options.get("local_local", usual) else "GL"


def count_of(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number} {noun}s"


def over_seeds(seeds: Sequence[int]) -> str:
    return "mean ± standard deviation over " * (len(seeds) > 1) + count_of(len(seeds), "seed")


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


def listed_changes(cells: Iterable[str]) -> list[str]:
    """Returns the changes in these `changes` cells."""
    listed = dict.fromkeys(change for cell in cells if cell for change in cell.split("; "))
    # The user's `training.epochs` is copied into each data set's settings, and is said only once.
    return [one for one in listed if not any(one.endswith(f".{other}") for other in listed)]


def changes_note(cells: Iterable[str]) -> str:
    """Returns a sentence to append to a caption, or nothing."""
    changes = listed_changes(cells)
    return f" Changed from the preset: {in_words(changes)}." if changes else ""


def in_words(changes: Iterable[str]) -> str:
    """`full_atari.episodes.train=50` becomes "for full Atari, training episodes 50"."""
    phrases: dict[str, list[str]] = {"": []}
    for key, _, value in (change.partition("=") for change in changes):
        *sections, last = key.split(".")
        where = [SECTIONS[part] for part in sections if part in SECTIONS]
        words = [part for part in sections if part not in {*SECTIONS, *SILENT}]
        if last in PARTS or words in (["checkpoints"], ["warmup"]):  # `last` says whose it is
            words.insert(0, PARTS.get(last) or f"{dataset_label(last)}'s")
        else:
            words.append(last)
        phrase = f"{' '.join(words).replace('_', ' ').replace('checkpoints', 'agent')} {value}"
        phrases.setdefault(where[-1] if where else "", []).append(phrase if value else key)
    groups = (f"for {at}, " * bool(at) + ", ".join(of) for at, of in phrases.items() if of)
    return "; ".join(groups)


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
