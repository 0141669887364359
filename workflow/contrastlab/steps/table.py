"""Rule table."""

from pathlib import Path

from contrastlab.report import tables
from contrastlab.report.per_seed import gather
from contrastlab.report.table_files import write_table
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(job: ReportJob, scores: list[Path], forms: list[Path], seeds: Path) -> None:
    """Gather the runs' scores, and write a table."""
    per_seed = gather(job, scores, tables.CELLS[job.name])
    table = tables.summarise(job, per_seed)
    figures = table.filter(regex="_(mean|std)$")
    write_text(seeds, per_seed.to_csv(index=False))
    write_table(forms, table.round(dict.fromkeys(figures, 2)), tables.display(job, table))


if __name__ == "__main__":
    run(main)
