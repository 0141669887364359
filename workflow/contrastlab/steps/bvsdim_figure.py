"""Rule bvsdim_figure."""

from pathlib import Path
from pkgutil import resolve_name

from contrastlab.report.bvsdim import score_figures
from contrastlab.report.bvsdim.per_seed import gather
from contrastlab.report.table_files import SHORT
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(job: OutputJob, scores: list[Path], csv: Path, pictures: list[Path]) -> None:
    """Draw the search over ratios or the scores by game, and write the points."""
    points = score_figures.points(job, gather(job, scores))
    write_text(csv, points.to_csv(index=False, float_format=SHORT))
    resolve_name(f"contrastlab.report.bvsdim.score_figures:draw_{job.name}")(job, points, pictures)


if __name__ == "__main__":
    run(main)
