"""The published figures and ours in one form: a row for each cell of a table.

published.csv holds what Biza et al. (2021) and Mengistu et al. (2022) print, under our names.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from contrastlab.evidence.finished import finished, largest_block
from contrastlab.evidence.record import Record
from contrastlab.report import per_seed, protocols
from contrastlab.report.bvsdim import per_seed as probed
from contrastlab.report.bvsdim.tables import TABLES, Column, played
from contrastlab.report.statistics import Sample
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.settings.jobs import ReportJob
from contrastlab.workspace.paths import AnyJob, score_files

KEY = ["paper", "table", "row", "model", "slots", "negatives", "scope", "steps", "metric"]
"""All text, and empty where a table has no such thing."""
COLUMNS = [*KEY, "mean", "std", "seeds", "at_scale", "collapsed", "changes"]
RANKED = ("table1", "table2", "table3", "control", "figure6")


def published_cells() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=dict.fromkeys(KEY, str))
    table = table.assign(negatives="", at_scale=True, collapsed=0, changes="")
    return table.fillna(dict.fromkeys(KEY, ""))[COLUMNS]


def shown(record: Record) -> dict[str, AnyJob]:
    """The record's outputs, as they can be shown."""
    jobs = {
        name: largest_block(job, record.holds)
        if isinstance(job, OutputJob)
        else finished(job, record.holds)
        for name, job in record.outputs.items()
    }
    return {name: job for name, job in jobs.items() if job}


def our_cells(record: Record, folder: Path) -> pd.DataFrame:
    cells = []
    for name, job in [*_entries(record), *shown(record).items()]:
        at_scale, origin = set(record.at_scale.get(name, ())), {"changes": "; ".join(job.changes)}
        if isinstance(job, ReportJob) and name in RANKED:
            cells += [cell | origin for cell in _ranked(job, folder, at_scale)]
        elif isinstance(job, OutputJob) and job.name in TABLES:
            cells += [cell | origin for cell in _probed(job, folder, at_scale)]
    table = pd.DataFrame([dict.fromkeys(KEY, "") | cell for cell in cells], columns=COLUMNS)
    kinds = dict.fromkeys(KEY, str) | {"mean": float, "std": float, "at_scale": bool}
    return table.astype(kinds).drop_duplicates(KEY)


def _entries(record: Record) -> Iterator[tuple[str, AnyJob]]:
    """Each method on each game, with all of its own seeds. Only means over games need a block."""
    for name, job in record.outputs.items():
        if isinstance(job, OutputJob) and job.name in TABLES:
            for alone in (job.model_copy(update={"entries": (one,)}) for one in job.entries):
                if block := largest_block(alone, record.holds):
                    yield name, block


def _ranked(job: ReportJob, folder: Path, at_scale: set[str]) -> Iterator[dict[str, Any]]:
    scores = per_seed.gather(job, score_files(job, folder), protocols.CELLS)
    for (number, row), cell in product(enumerate(job.rows), protocols.CELLS):
        run = scores.loc[[number]]
        place = ["biza", job.name, row.dataset, row.method, row.slots, row.negatives or "", *cell]
        yield dict(zip(KEY, map(str, place), strict=True)) | _figures(
            per_seed.values(run, cell), run, at_scale
        )


def _probed(job: OutputJob, folder: Path, at_scale: set[str]) -> Iterator[dict[str, Any]]:
    """A mean over games is given only if they are the paper's, or it would compare nothing."""
    level, metric, _ = TABLES[job.name]
    scores = probed.at_level(probed.gather(job, score_files(job, folder)), level)
    for _, column in scores.groupby(list(Column._fields), sort=False):
        of = Column(*column[list(Column._fields)].iloc[0])
        whole = played(job, of.frame_skip) == set(job.papers_games[of.frame_skip])
        rows = (
            dict(list(column.groupby("name", sort=False))) if whole or level != "category" else {}
        )
        rows |= {"mean": column} if whole and level == "game" else {}
        for name, part in rows.items():
            place = {"paper": "mengistu", "table": job.name, "row": name, "model": of.key}
            by_seed = part.groupby("seed")[metric].mean()
            yield place | {"metric": metric} | _figures(by_seed, part, at_scale)


def _figures(values: "pd.Series[float]", rows: pd.DataFrame, at_scale: set[str]) -> dict[str, Any]:
    mean, std, seeds = Sample.of(values.tolist())
    figures = {"mean": mean, "std": std, "seeds": seeds, "collapsed": per_seed.collapsed(rows)}
    return figures | {"at_scale": set(rows["run"]) <= at_scale}
