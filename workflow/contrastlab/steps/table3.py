"""Rule table3."""

from pathlib import Path

from contrastlab.files import write_text
from contrastlab.report import table3
from contrastlab.report.typeset import to_latex, to_markdown
from contrastlab.settings.jobs import TableJob
from contrastlab.steps.entry import run


def main(job: TableJob, scores: list[Path], csv: Path, md: Path, tex: Path, seeds: Path) -> None:
    """Gather the runs' scores, and write Table 3."""
    per_seed = table3.gather(job, scores)
    table = table3.summarise(job, per_seed)
    display = table3.display(job, table)
    write_text(seeds, per_seed.to_csv(index=False))
    write_text(md, to_markdown(display))
    write_text(tex, to_latex(display))
    write_text(csv, table.round(2).assign(beta=table["beta"]).to_csv(index=False))


if __name__ == "__main__":
    run(main)
