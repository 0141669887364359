"""The per-seed scores behind this paper's outputs, and the captions that say how they were made."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from contrastlab.config.methods import WORLD_MODELS
from contrastlab.jobs.outputs import Output, Row
from contrastlab.report.labels import (
    changes_note,
    collapse_note,
    count_of,
    dataset_label,
    method_label,
    row_label,
    scale_label,
    scale_note,
)
from contrastlab.report.scores import read_long_table
from contrastlab.report.summaries import Scores

OPTIONAL_COLUMNS = ["negatives", "batch_size", "learning_rate", "settings", "warmup_policy"]
POLICY_LABELS = {
    "a3c": "an A3C agent trained by the workflow",
    "checkpoint": "a given baby-a3c checkpoint",
    "random": "uniform random actions",
}


def scores_of(output: Output, source: Path) -> Scores:
    labels, origins = [], []
    for row in output.rows:
        sizes = {key: getattr(row, key) for key in ("slots", "beta", *OPTIONAL_COLUMNS[:3])}
        tuned = {"settings": "ours, tuned on validation" if row.tuning else None}
        labels.append({"dataset": row.dataset, **row.swept, "model": row.method} | sizes | tuned)
        preset, changes = output.origin_of(row)
        origin = {"preset": preset, "warmup_policy": row.policy, "changes": "; ".join(changes)}
        origins.append(origin | {"scale": "paper" if row.at_scale else "other"})
    tables = pd.DataFrame(labels).astype({"batch_size": "Int64"}), pd.DataFrame(origins)
    used = (
        t.drop(columns=[n for n in OPTIONAL_COLUMNS if n in t and t[n].isna().all()])
        for t in tables
    )
    return Scores(read_long_table(output, source), *used)


def table_note(output: Output, collapsed: Iterable[object], split: str = "test") -> str:
    """Returns the end of a table's caption."""
    several = any(len(row.seeds) > 1 for row in output.rows)
    over = (
        f"On the {split} split; {'mean ± standard deviation over ' * several}{seed_counts(output)}."
    )
    return f"{over} {origin_note(output)}{collapse_note(collapsed)}"


def seed_counts(output: Output) -> str:
    """Returns, for example, "20 seeds (SRN: 5)"."""
    rows, most = output.rows, max(len(row.seeds) for row in output.rows)
    counts = {m: {len(row.seeds) for row in rows if row.method == m} for m in WORLD_MODELS}
    if any(len(found) > 1 for found in counts.values()):  # in a build that is under way
        return f"{min(len(row.seeds) for row in rows)} to {most} seeds"
    fewer = "".join(f" ({method_label(m)}: {n})" for m in counts for n in counts[m] if n < most)
    return count_of(most, "seed") + fewer


def _warm_up_note(output: Output) -> str:
    """Says which rows have each warm-up, in the first of three ways that tells them apart."""
    rows = [row for row in output.rows if row.policy]
    ways: list[Callable[[Row], str]] = [
        lambda row: dataset_label(row.dataset),
        lambda row: f"scale {scale_label(output, row)}",
        lambda row: f"{dataset_label(row.dataset)}, {row_label(row)}, {row.slots}",
    ]
    for label in ways:
        named = dict.fromkeys((POLICY_LABELS[str(row.policy)], label(row)) for row in rows)
        if len(named) == len(set(map(label, rows))):
            break
    distinct = {policy for policy, _ in named}
    each = "; ".join(f"{policy} ({name})" for policy, name in named)
    return f" Warm-up: {distinct.pop() if len(distinct) == 1 else each}." if rows else ""


def origin_note(output: Output) -> str:
    """Returns sentences on the preset, the warm-up, the user's changes and our choices."""
    rows, note = output.rows, scale_note(output)
    note += _warm_up_note(output)
    note += changes_note(output.changes)
    if any(row.tuning for row in rows):
        note += " Tuned settings are ours, not the authors', and were chosen on validation."
    if any(row.method == "srn" for row in rows):
        note += " SRN's summary, steps and rate are ours too."
    if any(row.method == "world_model_ae" for row in rows):
        note += " The AE's design is contrastlab's, as the authors did not release theirs."
    return note
