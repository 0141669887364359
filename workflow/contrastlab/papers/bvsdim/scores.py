"""The per-seed scores behind this paper's outputs, and the captions that say how they were made."""

from pathlib import Path

import pandas as pd

from contrastlab.config.games import labelled_games
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP
from contrastlab.report.labels import PROBE_NOTES, changes_note, scale_note
from contrastlab.report.scores import PROBE_SPLITS, has_collapsed, probe_levels, provenance_columns
from contrastlab.report.statistics import bootstrap_interval
from contrastlab.storage.scores import read_probe_scores

# The games that the paper's Table 1 leaves out at the larger frame skip.
NOT_AT_LARGER_SKIP = {"berzerk", "breakout", "frostbite", "qbert", "riverraid", "seaquest"}
CATEGORIES = {
    "small_object_localization": "Small object localization",
    "agent_localization": "Agent localization",
    "other_localization": "Other localization",
    "score_clock_lives_display": "Score, clock and lives display",
    "misc_keys": "Miscellaneous",
}


def probe_scores(output: Output, source: Path) -> pd.DataFrame:
    """Returns a row for each seed, split, and variable, category or game."""
    records, variables = [], dict[tuple[str, int | None], list[str]]()
    for row in output.rows:
        for seed in row.seeds:
            found = read_probe_scores(source / row.path(seed))
            for split in PROBE_SPLITS:
                names = [score.variable for score in found if score.split == split]
                if not names or names != variables.setdefault((row.dataset, row.frame_skip), names):
                    raise ContrastlabError(
                        f"the scores in {row.run}/seed{seed} are not of the same variables as "
                        f"the others of {row.dataset}: delete the damaged ones to score again"
                    )
            before = {
                "game": row.dataset,
                "frame_skip": row.frame_skip,
                "method": row.method,
                "seed": seed,
            }
            after = {"tied": found[0].tied, **provenance_columns(output), "run": row.run}
            after["collapsed"] = int(has_collapsed(found, row.method))
            records += [
                before | one._asdict() | after for one in probe_levels(found, "game", row.dataset)
            ]
    return pd.DataFrame(records)


def at_level(per_seed: pd.DataFrame, level: str, split: str = "test") -> pd.DataFrame:
    return per_seed[(per_seed["level"] == level) & (per_seed["split"] == split)]


def interval_over_games(scores: pd.DataFrame, metric: str) -> tuple[float, float]:
    """Returns the bootstrap interval of one method's mean, from a row for each game and seed."""
    return bootstrap_interval(
        scores.pivot(index="game", columns="seed", values=metric).values.tolist()
    )


def games_run(output: Output, skip: int | None) -> set[str]:
    return {row.dataset for row in output.rows if row.frame_skip == skip}


def published_games(skip: int | None) -> set[str]:
    return set(labelled_games()) - (set() if skip == DEFAULT_FRAME_SKIP else NOT_AT_LARGER_SKIP)


def skip_label(frames: int | None) -> str:
    return "NoFrameskip" if frames == DEFAULT_FRAME_SKIP else "Frameskip"


def how_made(output: Output) -> str:
    """Returns sentences on the probe, the preset, its changes and our reading of the loss."""
    note = f"{PROBE_NOTES[output.probe]} {scale_note(output)}" + changes_note(output.changes)
    if any(row.method.startswith("bvsdim") for row in output.rows):
        note += " BVS-DIM's loss is our reading of the paper's, which diverges as printed."
    return note
