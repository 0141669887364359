"""Rule welch."""

from pathlib import Path

from contrastlab.report import welch
from contrastlab.report.table_files import SHORT, read_per_seed, write_table
from contrastlab.steps.entry import run


def main(tables: list[Path], forms: list[Path]) -> None:
    """Test each pair of methods, from the tables' files of per-seed scores."""
    tests = welch.compare(read_per_seed(tables))
    write_table(forms, tests, welch.display(tests), SHORT)


if __name__ == "__main__":
    run(main)
