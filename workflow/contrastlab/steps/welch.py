"""Rule welch."""

from pathlib import Path

import pandas as pd

from contrastlab.files import write_text
from contrastlab.report import welch
from contrastlab.report.typeset import to_latex, to_markdown
from contrastlab.steps.entry import run


def main(tables: list[Path], csv: Path, md: Path, tex: Path) -> None:
    """Test each pair of methods, from the tables' files of per-seed scores."""
    per_seed = {
        path.stem.removesuffix("_seeds"): pd.read_csv(path, keep_default_na=False)
        for path in tables
    }
    tests = welch.compare(per_seed)
    display = welch.display(tests)
    write_text(md, to_markdown(display))
    write_text(tex, to_latex(display))
    write_text(csv, tests.to_csv(index=False, float_format="%.6g"))


if __name__ == "__main__":
    run(main)
