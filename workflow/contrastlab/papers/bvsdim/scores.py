"""The per-seed scores behind this paper's outputs, and the captions that say how they were made."""

from pathlib import Path

import pandas as pd

from contrastlab.config.games import labelled_games
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP
from contrastlab.report.labels import PROBE_NOTES, changes_note, scale_note
from contrastlab.report.scores import Level, read_long_table
from contrastlab.report.statistics import bootstrap_interval
from contrastlab.report.summaries import Scores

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
    rows = [(row.dataset, row.frame_skip, row.method) for row in output.rows]
    labels = pd.DataFrame(rows, columns=["game", "frame_skip", "method"])
    origin = pd.DataFrame([provenance_columns(output)] * len(rows))
    scores = Scores(read_long_table(output, source), labels, origin)
    table = scores.by_seed("probe", [*Level._fields, "tied"]).reset_index(drop=True)
    variables: dict[object, list[str]] = {}
    for (game, skip, run, seed), part in table.groupby(
        ["game", "frame_skip", "run", "seed"], sort=False
    ):
        names = part["name"].dropna().tolist()
        if not names or names != variables.setdefault((game, skip), names):
            raise ContrastlabError(
                f"the scores in {run}/seed{seed} are not of the same variables as the others of "
                f"{game}: delete the damaged ones to score again"
            )
    is_whole = table["level"] == "dataset"
    table.loc[is_whole, "level"], table.loc[is_whole, "name"] = "game", table["game"]
    return table


def provenance_columns(output: Output) -> dict[str, str]:
    return {"preset": output.preset, "changes": "; ".join(output.changes)}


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
