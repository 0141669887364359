"""Rule bvsdim_table."""

from pathlib import Path

from contrastlab.report.bvsdim import tables
from contrastlab.report.bvsdim.per_seed import gather
from contrastlab.report.table_files import write_table
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(job: OutputJob, scores: list[Path], forms: list[Path], seeds: Path) -> None:
    """Gather the probes' scores, and write a table."""
    per_seed = gather(job, scores)
    table = tables.summarise(job, per_seed)
    write_text(seeds, per_seed.to_csv(index=False))
    write_table(forms, table.round(4), tables.display(job, table))


if __name__ == "__main__":
    run(main)
