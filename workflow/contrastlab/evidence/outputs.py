"""Rebuilds tables and figures from a record, with the steps that the rules call."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from contrastlab.config.methods import REFERENCE
from contrastlab.evidence.cells import our_cells, published_cells, shown
from contrastlab.evidence.claims import judge
from contrastlab.evidence.comparison import compare
from contrastlab.evidence.comparison_figure import draw_comparison
from contrastlab.evidence.record import Record
from contrastlab.report.table_files import SHORT
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps import (
    bvsdim_figure,
    bvsdim_table,
    bvsdim_tests,
    experiment,
    probes,
    protocols,
    score_figure,
    table,
    welch,
)
from contrastlab.storage.files import write_bytes, write_text
from contrastlab.workspace.paths import probe_files, score_files


class Verdicts(NamedTuple):
    comparison: pd.DataFrame
    claims: pd.DataFrame
    claims_cases: pd.DataFrame

    def write(self, out: Path) -> None:
        for name, frame in self._asdict().items():
            write_text(out / f"{name}.csv", frame.to_csv(index=False, float_format=SHORT))
        draw_comparison(self.comparison, [out / "comparison.pdf", out / "comparison.png"])


def verdicts_of(record: Record, folder: Path) -> Verdicts:
    published, ours = published_cells(), our_cells(record, folder)
    return Verdicts(compare(published, ours, record.preset), *judge(published, ours, record.preset))


def write_outputs(
    record: Record, folder: Path, out: Path, tables: Sequence[str], pictures: Sequence[str]
) -> None:
    """Under their names in results/, and in the forms of these suffixes."""

    def forms(name: str, suffixes: Sequence[str] = tables) -> list[Path]:
        return [out / f"{name}{suffix}" for suffix in suffixes]

    first, second = list[Path](), list[Path]()
    for name, job in shown(record).items():
        scores, drawn = score_files(job, folder), forms(name, pictures)
        seeds, points = out / f"{name}_seeds.csv", out / f"{name}.csv"
        match job:
            case ExperimentJob():
                files = forms(f"{name}/table"), out / name / "seeds.csv", forms(f"{name}/welch")
                experiment.main(job, scores, *files, forms(f"{name}/plot", pictures))
            case OutputJob(name="ratios" | "games"):
                bvsdim_figure.main(job, scores, points, drawn)
            case OutputJob():
                bvsdim_table.main(job, scores, forms(name), seeds)
                methods = {entry.method for entry in job.entries}
                tested = job.name in ("table1", "table2") and methods > {REFERENCE}
                second += [seeds] * tested
            case ReportJob(name="protocols"):
                protocols.main(job, scores, forms(name))
            case ReportJob(name="probes"):
                probes.main(job, scores, probe_files(job, folder), forms(name), seeds, drawn)
            case ReportJob() if name.startswith("figure"):
                score_figure.main(job, scores, points, drawn)
            case ReportJob():
                table.main(job, scores, forms(name), seeds)
                blocks = {(row.dataset, row.slots) for row in job.rows}
                first += [seeds] * (name != "control" and len(blocks) < len(job.rows))
    if first:
        welch.main(first, forms("welch"))
    if second:
        bvsdim_tests.main(second, forms("bvsdim/tests"))
    for figure in map(Path, record.figures):
        place = out / ("bvsdim" if figure.stem == "views" else "") / figure.name
        write_bytes(place, (folder / figure).read_bytes())
