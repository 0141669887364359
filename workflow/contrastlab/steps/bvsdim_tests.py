"""Rule bvsdim_tests."""

from pathlib import Path

from contrastlab.report.bvsdim import comparisons
from contrastlab.report.table_files import SHORT, read_per_seed, write_table
from contrastlab.steps.entry import run


def main(tables: list[Path], forms: list[Path]) -> None:
    """Test each method against ST-DIM (C), from the tables' files of per-seed scores."""
    tests = comparisons.compare(read_per_seed(tables))
    write_table(forms, tests, comparisons.display(tests), SHORT)


if __name__ == "__main__":
    run(main)
