"""Table 3 of Biza et al.: global and local Hits@1 on the full Atari sets."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from contrastlab.errors import ContrastlabError
from contrastlab.report.typeset import Display
from contrastlab.scores import read_scores
from contrastlab.settings.jobs import Row, TableJob
from contrastlab.settings.schema import HORIZONS

CELLS = list(product(HORIZONS, ("global", "local")))
METHODS = {
    "cswm": "C-SWM",
    "cswm_ta": "C-SWM-TA",
    "cswm_er": "C-SWM-ER",
    "world_model_ae": "World Model (AE)",
}
POLICIES = {
    "a3c": "an A3C agent trained by the workflow",
    "checkpoint": "a given baby-a3c checkpoint",
    "random": "uniform random actions",
}


def gather(job: TableJob, files: Sequence[Path]) -> pd.DataFrame:
    """Every score of every seed, as tidy rows. `files` go row by row, then seed by seed."""
    records = []
    for (row, seed), path in zip(product(job.rows, job.seeds), files, strict=True):
        scores = read_scores(path)
        keys = [score.key for score in scores]
        if any(keys.count(("authors", scope, steps, "hits1")) != 1 for steps, scope in CELLS):
            raise ContrastlabError(f"{path} lacks or repeats a score: delete it to score again")
        records += [
            {**_identity(row), "seed": seed, **score._asdict(), **_origin(job, row), "run": row.run}
            for score in scores
        ]
    return pd.DataFrame(records)


def summarise(job: TableJob, per_seed: pd.DataFrame) -> pd.DataFrame:
    """Means and sample standard deviations over seeds. One seed leaves the deviation empty."""
    hits = per_seed[(per_seed["protocol"] == "authors") & (per_seed["metric"] == "hits1")]
    records = []
    for row in job.rows:
        run = hits[hits["run"] == row.run]
        record = _identity(row)
        for steps, scope in CELLS:
            values = run[(run["steps"] == steps) & (run["scope"] == scope)]["value"]
            record[f"hits1_{scope}_{steps}_mean"] = values.mean()
            record[f"hits1_{scope}_{steps}_std"] = values.std(ddof=1)
        records.append({**record, "seeds": run["seed"].nunique(), **_origin(job, row)})
    return pd.DataFrame(records)


def display(job: TableJob, table: pd.DataFrame) -> Display:
    """The table in the paper's words, with a caption that says how it was made."""
    lines = []
    for row, figures in zip(job.rows, table.to_dict("records"), strict=True):
        model = METHODS[row.method] + ("" if row.beta is None else f" (β = {row.beta:g})")
        cells = [
            _spread(figures[f"hits1_{scope}_{steps}_mean"], figures[f"hits1_{scope}_{steps}_std"])
            for steps, scope in CELLS
        ]
        lines.append([_dataset(row), model, str(row.slots), *cells])
    scores = [(f"{n} step{'s' * (n > 1)}", f"H@1 ({scope[0].upper()})") for n, scope in CELLS]
    columns = [("", "Data set"), ("", "Model"), ("", "Slots"), *scores]
    return Display(columns, lines, _caption(job), text_columns=2)


def _identity(row: Row) -> dict[str, object]:
    return {"dataset": row.dataset, "model": row.method, "slots": row.slots, "beta": row.beta}


def _origin(job: TableJob, row: Row) -> dict[str, object]:
    return {"preset": job.preset, "warmup_policy": row.policy, "changes": "; ".join(job.changes)}


def _dataset(row: Row) -> str:
    return "Full " + row.dataset.removesuffix("_full").replace("_", " ").title()


def _spread(mean: float, std: float) -> str:
    return f"{mean:.1f}" if pd.isna(std) else f"{mean:.1f} ± {std:.1f}"


def _caption(job: TableJob) -> str:
    count = len(job.seeds)
    seeds = f"mean ± standard deviation over {count} seeds" if count > 1 else "one seed"
    policies = {_dataset(row): POLICIES[row.policy] for row in job.rows}
    warmup = "; ".join(f"{policy} ({dataset})" for dataset, policy in policies.items())
    if len(shared := set(policies.values())) == 1:
        warmup = shared.pop()
    sentences = [
        "Hits@1 in percent, global (G) and local (L), on the test split, by the authors' ranking "
        f"protocol; {seeds}.",
        f"Preset: {job.preset}"
        + ("." if job.preset == "paper" else ", scaled down from the paper."),
        f"Warm-up: {warmup}.",
    ]
    if job.changes:
        sentences.append(f"Changed from the preset: {'; '.join(job.changes)}.")
    if any(row.method == "world_model_ae" for row in job.rows):
        sentences.append("The AE's design is contrastlab's, as the authors did not release theirs.")
    return " ".join(sentences)
