"""Rule score_figure."""

from pathlib import Path

from contrastlab.report import score_figures
from contrastlab.report.per_seed import gather
from contrastlab.report.table_files import SHORT
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(job: ReportJob, scores: list[Path], csv: Path, pictures: list[Path]) -> None:
    """Draw Figure 3, 4 or 6, and write its points."""
    per_seed = gather(job, scores, score_figures.layout_of(job).cells)
    points = score_figures.points(job, per_seed)
    write_text(csv, points.to_csv(index=False, float_format=SHORT))
    score_figures.draw(job, points, pictures)


if __name__ == "__main__":
    run(main)
