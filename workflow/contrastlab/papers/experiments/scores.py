"""An experiment's per-seed scores, the few measures that it shows, and their labels."""

from collections.abc import Collection
from itertools import product
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output, Row
from contrastlab.report.labels import PROBE_NOTES, changes_note, count_of, method_label, preset_note
from contrastlab.report.scores import (
    GLOBAL_AND_LOCAL,
    has_collapsed,
    majority_levels,
    probe_levels,
    provenance_columns,
    read_ranking,
)
from contrastlab.storage.scores import read_planning_scores, read_probe_scores, require_whole

F1, ACCURACY, LOSS = "f1", "accuracy", "validation_loss"
PLANNING = {steps: f"success_{steps}" for steps in HORIZONS}
MEASURE_HEADINGS = {
    **{cell.column: cell.heading(with_scope=True) for cell in GLOBAL_AND_LOCAL},
    **{name: (count_of(steps, "step"), "Planning") for steps, name in PLANNING.items()},
    F1: ("", "Probe F1"),
    ACCURACY: ("", "Probe accuracy"),
    LOSS: ("", "Validation loss"),
}
FLOORS = {"no_change": "No change", "chance": "Chance"}
PROTOCOL_LABELS = {"authors": "Biza et al.'s program", "described": "Biza et al.'s text"}


def experiment_scores(output: Output, source: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns every score of every seed, and the measures.

    The measures have a row for each seed, indexed by the number of the output's row. Beside a
    measure are its FLOORS, as in `f1_chance`.
    """
    scores, measures = [], []
    variables: dict[tuple[str, str], list[str]] = {}
    for (number, row), seed in product(enumerate(output.rows), output.seeds):
        path = source / row.path(seed)
        if output.protocol:
            records, found = _ranked(output.protocol, path)
        else:
            names = [one.variable for one in read_probe_scores(path)]
            require_whole(path, variables.setdefault((row.dataset, row.file), names) == names)
            records, found = _probed(path, row.method)
        if row.planning_file:
            plans = read_planning_scores(source / row.path(seed, row.planning_file), HORIZONS)
            success = {PLANNING[one.steps]: one.success for one in plans}
            records = [record | success for record in records]
            found |= success | {f"{PLANNING[one.steps]}_chance": one.random for one in plans}
        before, after = row_columns(output, row) | {"seed": seed}, {"run": row.run}
        scores += [before | record | origin_columns(output) | after for record in records]
        measures.append(
            {"row": number, "seed": seed, **after, "tied": records[0].get("tied", 0)} | found
        )
    return pd.DataFrame(scores), pd.DataFrame(measures).set_index("row")


def _ranked(protocol: str, path: Path) -> tuple[list[dict[str, Any]], dict[str, float]]:
    scores, found = read_ranking(path, protocol, GLOBAL_AND_LOCAL), dict[str, float]()
    by_key = {score.key: score for score in scores}
    for cell in GLOBAL_AND_LOCAL:
        score = by_key[protocol, *cell]
        found |= {cell.column: score.value, f"{cell.column}_no_change": score.no_change}
        found[f"{cell.column}_chance"] = nan if score.chance is None else score.chance
    return [score._asdict() for score in scores], found


def _probed(path: Path, method: str) -> tuple[list[dict[str, Any]], dict[str, float]]:
    if scores := read_probe_scores(path):
        levels = probe_levels(scores, "dataset", "all")
        records = [level._asdict() | {"tied": scores[0].tied} for level in levels]
        found = {name: records[-1][name] for name in (F1, ACCURACY)}
        found[f"{F1}_chance"] = [*majority_levels(scores)][-1].f1
        return records, found | {"collapsed": has_collapsed(scores, method)}
    # Without labels, all that is known of an encoder is its loss.
    curve, found = path.with_name("loss.csv"), {LOSS: nan}
    if curve.exists():
        found[LOSS] = pd.read_csv(curve).query("term == 'validation'")["value"].min()
    return [found], found | {"collapsed": False}


def origin_columns(output: Output) -> dict[str, str]:
    return provenance_columns(output) | ({} if output.protocol else {"probe": output.probe})


def measure_names(measures: pd.DataFrame) -> list[str]:
    return [name for name in measures.columns if name in MEASURE_HEADINGS]


def row_columns(output: Output, row: Row) -> dict[str, Any]:
    slots = {"slots": row.slots} if output.protocol else {}
    swept = {key: row.swept.get(key) for key in output.sweep if key != "slots"}
    return {"dataset": row.dataset, "method": row.method, **slots, **swept}


def series_label(row: Row, without: Collection[str] = ()) -> str:
    swept = ", ".join(f"{key} = {value}" for key, value in row.swept.items() if key not in without)
    return method_label(row.method) + (f" ({swept})" if swept else "")


def settings_note(output: Output) -> str:
    return preset_note(output.preset) + changes_note(output.changes)


def measures_note(output: Output, measures: Collection[str]) -> str:
    if output.protocol:
        return (
            f"Global (G) and local (L) Hits@1 in percent, on the test split, ranked as in "
            f"{PROTOCOL_LABELS[output.protocol]}. No change is the same model's score if it "
            "predicts that its code stays the same, and chance is that of guessing."
        ) + " Planning is the percentage of goals reached." * (PLANNING[1] in measures)
    sentences = {
        F1: f"Linear probes of the true state, on test frames. {PROBE_NOTES[output.probe]} Chance "
        "is the F1 of always answering the commonest label.",
        LOSS: "Data without labels cannot be probed, and shows the lowest validation loss, which "
        "does not compare methods: easier views give a lower one.",
    }
    return " ".join(sentence for name, sentence in sentences.items() if name in measures)
