"""Where the scores of an output lie: in results/, or in a record that mirrors it."""

from pathlib import Path

from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob

AnyJob = ReportJob | OutputJob | ExperimentJob


def seed_folder(root: Path, run: str | None, seed: int) -> Path:
    return root / "runs" / str(run) / f"seed{seed}"


def score_files(job: AnyJob, root: Path) -> list[Path]:
    """Row by row, then seed by seed. A row whose tuning has not chosen has none."""
    if isinstance(job, ReportJob):
        named = [(row.run, row.seeds, f"scores-{row.scoring}") for row in job.rows if row.run]
    elif isinstance(job, OutputJob):
        named = [(entry.run, job.seeds, entry.probe) for entry in job.entries]
    else:
        named = [(line.run, job.seeds, line.scoring) for line in job.lines]
    return [seed_folder(root, run, s) / f"{name}.csv" for run, seeds, name in named for s in seeds]


def probe_files(job: ReportJob, root: Path) -> list[Path]:
    rows = [row for row in job.rows if row.probing]
    return [seed_folder(root, row.run, s) / f"{row.probing}.csv" for row in rows for s in row.seeds]
