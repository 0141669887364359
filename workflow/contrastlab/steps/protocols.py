"""Rule protocols."""

from pathlib import Path

from contrastlab.report import protocols
from contrastlab.report.per_seed import gather
from contrastlab.report.table_files import SHORT, write_table
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run


def main(job: ReportJob, scores: list[Path], forms: list[Path]) -> None:
    """Set the two ranking protocols side by side."""
    table = protocols.summarise(gather(job, scores, protocols.CELLS))
    write_table(forms, table, protocols.display(job, table), SHORT)


if __name__ == "__main__":
    run(main)
