"""The one way in which a table or figure reads its inputs and writes its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output
from contrastlab.report.latex import to_latex
from contrastlab.report.typeset import TextTable, to_html, to_markdown
from contrastlab.storage.arrays import Arrays, write_arrays
from contrastlab.storage.files import RESULTS, as_text, write_text
from contrastlab.storage.inputs import (
    inputs_behind,
    read_inputs,
    require_all_rows,
    require_same_episodes,
)

SHORT_FLOATS = "%.6g"


class NothingToShow(ContrastlabError):
    pass


@dataclass(frozen=True)
class Writer:
    """Writes files whose path is `folder`/`name`, a suffix, and the ending of each format."""

    name: str
    source: Path = RESULTS
    """Where the runs are: results/, or a record."""
    folder: Path = RESULTS
    table_formats: Sequence[str] = (".csv", ".md", ".tex")
    figure_formats: Sequence[str] = (".pdf", ".png")
    writes_empty_tables: bool = True
    """Snakemake expects every file of a rule."""

    def table(
        self,
        data: pd.DataFrame,
        text: TextTable,
        suffix: str = "",
        floats: str | None = SHORT_FLOATS,
    ) -> None:
        """Writes `data` as CSV, and `text` in the other formats."""
        latex = partial(to_latex, label=self.name + suffix)
        typesetters: dict[str, Callable[[TextTable], str]]
        typesetters = {".md": to_markdown, ".tex": latex, ".html": to_html}
        for ending in self.table_formats if text.rows or self.writes_empty_tables else ():
            if ending == ".csv":
                self.csv(data, suffix, floats)
            else:
                write_text(self._path(suffix + ending), typesetters[ending](text))

    def csv(self, data: pd.DataFrame, suffix: str = "", floats: str | None = None) -> None:
        texts = [name for name, kind in data.dtypes.items() if kind.kind == "O"]
        data = data.assign(**{str(name): data[name].map(as_text) for name in texts})
        write_text(self._path(f"{suffix}.csv"), data.to_csv(index=False, float_format=floats))

    def figure_paths(self, suffix: str = "") -> list[Path]:
        """Returns the paths to pass to `new_figure`."""
        return [self._path(suffix + ending) for ending in self.figure_formats]

    def arrays(self, arrays: Arrays) -> None:
        write_arrays(self._path(".npz"), arrays)

    def read_tables(self, output: Output) -> dict[str, pd.DataFrame]:
        """Returns the per-seed scores of the tables that `output` reads, by their short names."""
        paths = (self.folder / source for source in output.sources)
        return {p.stem.removesuffix("_seeds"): pd.read_csv(p, keep_default_na=False) for p in paths}

    def _path(self, suffix: str) -> Path:
        return self.folder / f"{self.name}{suffix}"


def require_comparable(output: Output, source: Path) -> None:
    """Raises if the output's runs have read different episodes under one name, or lost scores."""
    scores = [source / path for path in output.paths() if path.startswith("runs/")]
    for path in scores:
        require_all_rows(path)
    require_same_episodes(read_inputs(file for path in scores for file in inputs_behind(path)))


def write_output(spec: Output, writer: str) -> None:
    """Job: writes a table or figure with the function `writer`."""
    require_comparable(spec, RESULTS)
    resolve_name(writer)(spec, Writer(spec.name))
