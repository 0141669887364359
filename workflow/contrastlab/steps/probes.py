"""Rule probes."""

from pathlib import Path

from contrastlab.report import probes as report
from contrastlab.report.table_files import SHORT, write_table
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(
    job: ReportJob,
    scores: list[Path],
    probes: list[Path],
    forms: list[Path],
    seeds: Path,
    pictures: list[Path],
) -> None:
    """Set each world model's probe beside its ranking scores."""
    per_seed = report.gather(job, scores, probes)
    table = report.summarise(per_seed)
    write_text(seeds, per_seed.to_csv(index=False))
    write_table(forms, table, report.display(job, table), SHORT)
    report.draw(job, table, pictures)


if __name__ == "__main__":
    run(main)
