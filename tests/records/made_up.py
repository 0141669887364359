"""Folders of results whose scores are chosen, and not trained for."""

from itertools import product
from pathlib import Path

from contrastlab.pipeline.build import Build
from contrastlab.records.replay import verdicts_of
from contrastlab.records.snapshot import snapshot
from contrastlab.storage.scores import ProbeScore, Score, write_probe_scores, write_scores
from tests.samples import score_files

KEYS = list(product(("authors", "described"), ("global", "local"), range(1, 11), ("hits1", "mrr")))


def rank(build, output, value, tied=0):
    """`value(row, seed)` is each of a run's scores, or None if it has not finished."""
    job = build.outputs[output]
    runs = [(row, seed) for row in job.rows for seed in row.seeds]
    for run, path in zip(runs, score_files(job, Path("results")), strict=True):
        if value(*run) is not None:
            write_scores(path, [Score(*key, value(*run), 1, tied) for key in KEYS])


def probe(build, output, value):
    job = build.outputs[output]
    runs = product(job.rows, job.seeds)
    for run, path in zip(runs, score_files(job, Path("results")), strict=True):
        if (f1 := value(*run)) is not None:
            splits = ("validation", "test")
            write_probe_scores(path, [ProbeScore(s, "x", ("misc_keys",), f1, f1) for s in splits])


def short_pong(preset="paper", baseline=8, aligned=28, tied=0, **overrides):
    """Table 1's two rows of one slot. Seeds 0 to 2 score the mean, less one and plus one."""
    build = Build({"preset": preset, "games": "pong", "slots": 1, "seeds": 3, **overrides})
    means = {"cswm": baseline, "cswm_ta": aligned}
    rank(build, "table1", lambda row, seed: means[row.method] + seed - 1, tied)
    return build


def verdicts(build):
    with snapshot(build, figures=False) as (record, folder):
        found = verdicts_of([record], folder)
    return found.comparison, found.claims.set_index("id"), found.claims_cases
