"""An experiment's scores, the columns that show them, and the sentences of its captions."""

from collections.abc import Collection, Iterator
from math import floor, log10
from pathlib import Path

import pandas as pd

from contrastlab.config.scores import SCORES
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output, Row
from contrastlab.report.columns import Column, ranking_column, steps_label
from contrastlab.report.labels import PROBE_NOTES, changes_note, in_words, preset_note, row_label
from contrastlab.report.scores import VALIDATION_LOSS, ranking_cells, read_long_table, run_facts
from contrastlab.report.summaries import Scores

PROTOCOL_LABELS = {"authors": "Biza et al.'s program", "described": "Biza et al.'s text"}
PROBE_COLUMNS = [
    Column("f1", "", "Probe F1", 2),
    Column("accuracy", "", "Probe accuracy", 2),
    Column(VALIDATION_LOSS, "", "Validation loss", 2, higher_is_better=False),
]


def scores_of(output: Output, source: Path) -> Scores:
    labels, origins = [], []
    for row in output.rows:
        label: dict[str, object] = {"dataset": row.dataset, "method": row.method}
        if output.protocol:  # a user's method may have chosen its own number
            label["slots"] = next(iter(run_facts(source, row, "slots")), row.slots)
        labels.append(label | {key: row.swept.get(key) for key in output.sweep if key != "slots"})
        origin = {"preset": output.preset, "changes": "; ".join(output.origin_of(row)[1])}
        origins.append(origin | ({} if output.protocol else {"probe": output.probe}))
    long = read_long_table(output, source)
    own = set(long["score"][long["kind"] == "measure"])
    if taken := own & {*labels[0], *origins[0], *long, "seeds"}:
        raise ContrastlabError(
            f"a score cannot be called {min(taken)}, which is a column: rename it"
        )
    return Scores(long, pd.DataFrame(labels), pd.DataFrame(origins))


def columns_of(output: Output, scores: Scores) -> list[Column]:
    """Nothing says whether a score of the user's is better if higher, so none is set in bold."""
    known = [*map(ranking_column, ranking_cells(output.horizons))]
    known += [Column(f"success_{k}", steps_label(k), "Planning") for k in output.horizons]
    known.append(Column("planning_success", "", "Planning"))
    present = set(scores.long["score"][scores.long["kind"] != "measure"])
    columns = [column for column in [*known, *PROBE_COLUMNS] if column.name in present]
    measures = scores.long[scores.long["kind"] == "measure"].groupby("score", sort=False)
    for name, values in ((str(name), part["value"]) for name, part in measures):
        decimals = min(max(2 - floor(log10(values.abs().max() or 1)), 1), 9)
        heading = SCORES[name].heading if name in SCORES else name
        columns.append(Column(name, "", heading, decimals, higher_is_better=name in SCORES))
    return columns


def series_label(row: Row, without: Collection[str] = ()) -> str:
    swept = ", ".join(f"{key} = {value}" for key, value in row.swept.items() if key not in without)
    return row_label(row) + (f" ({swept})" if swept else "")


def settings_note(output: Output) -> str:
    own = {row_label(row): in_words(row.changes) for row in output.rows if row.changes}
    of_methods = "".join(f" {method} has {settings}." for method, settings in own.items())
    return preset_note(output.preset) + changes_note(output.changes) + of_methods


def score_notes(output: Output, names: Collection[str]) -> Iterator[str]:
    """Yields the sentences that explain these scores."""
    if output.protocol:
        yield (
            f"Global (G) and local (L) Hits@1 in percent, on the test split, ranked as in "
            f"{PROTOCOL_LABELS[output.protocol]}. No change is the same model's score if it "
            "predicts that its code stays the same, and chance is that of guessing."
        )
    sentences = {
        f"success_{output.horizons[0]}": "Planning is the percentage of goals reached.",
        "planning_success": "Planning is the percentage of goals that the cross-entropy method "
        "reaches, and its chance is that of random actions.",
        "f1": f"Linear probes of the true state, on test frames. {PROBE_NOTES[output.probe]} "
        "Chance is the F1 of always answering the commonest label.",
        VALIDATION_LOSS: "Data without labels cannot be probed, and shows the lowest validation "
        "loss, which does not compare methods: easier views give a lower one.",
    }
    sentences |= {name: score.note for name, score in SCORES.items()}
    yield from (sentence for name, sentence in sentences.items() if name in names)
