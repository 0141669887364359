"""Rule table."""

from pathlib import Path

from contrastlab.files import write_text
from contrastlab.report import tables
from contrastlab.report.per_seed import gather
from contrastlab.report.typeset import to_latex, to_markdown
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run


def main(
    job: ReportJob,
    scores: list[Path],
    csv: Path,
    md: Path,
    tex: Path,
    seeds: Path,
) -> None:
    """Gather the runs' scores, and write a table."""
    per_seed = gather(job, scores, tables.CELLS[job.name])
    table = tables.summarise(job, per_seed)
    display = tables.display(job, table)
    write_text(seeds, per_seed.to_csv(index=False))
    write_text(md, to_markdown(display))
    write_text(tex, to_latex(display))
    figures = table.filter(regex="_(mean|std)$")
    write_text(csv, table.round(dict.fromkeys(figures, 2)).to_csv(index=False))


if __name__ == "__main__":
    run(main)
