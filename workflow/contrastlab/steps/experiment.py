"""Rule experiment."""

from pathlib import Path

from contrastlab.report.experiments import comparisons, plot, table
from contrastlab.report.experiments.per_seed import gather
from contrastlab.report.table_files import SHORT, write_table
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_text


def main(
    job: ExperimentJob,
    scores: list[Path],
    forms: list[Path],
    seeds: Path,
    tests: list[Path],
    pictures: list[Path],
) -> None:
    """Write an experiment's table, per-seed scores, tests and plot."""
    tidy, measures = gather(job, scores)
    summary, compared = table.summarise(job, measures), comparisons.compare(job, measures)
    write_text(seeds, tidy.to_csv(index=False))
    write_table(forms, summary, table.display(job, summary), SHORT)
    write_table(tests, compared, comparisons.display(job, compared), SHORT)
    plot.draw(job, measures, pictures)


if __name__ == "__main__":
    run(main)
