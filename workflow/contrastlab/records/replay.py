"""Rebuilds tables and figures from a record, and sets its scores against the published ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.jobs.outputs import Output, Paper
from contrastlab.papers import DEFINITIONS, PAPERS, definition_of
from contrastlab.records.best import preference
from contrastlab.records.finished import finished_part, showable_part
from contrastlab.records.record import Record
from contrastlab.report.claims import judge_claims, read_claims
from contrastlab.report.comparison import CELL_COLUMNS, KEY, compare_cells
from contrastlab.report.comparison_figure import draw_comparison, drawn_cells
from contrastlab.report.statistics import Sample
from contrastlab.report.summaries import count_collapsed
from contrastlab.report.writer import SHORT_FLOATS, NothingToShow, Writer, require_comparable
from contrastlab.storage.files import write_bytes


class Verdicts(NamedTuple):
    comparison: pd.DataFrame
    claims: pd.DataFrame
    claims_cases: pd.DataFrame

    def write(self, folder: Path, even_if_empty: bool = True) -> None:
        for name, table in self._asdict().items():
            Writer(name, folder=folder).csv(table, floats=SHORT_FLOATS)
        if even_if_empty or len(drawn_cells(self.comparison)):
            draw_comparison(self.comparison, [folder / "comparison.pdf", folder / "comparison.png"])


def shown_outputs(record: Record) -> dict[str, Output]:
    parts = {name: showable_part(output, record.holds) for name, output in record.outputs.items()}
    return {name: output for name, output in parts.items() if output}


def write_outputs(record: Record, source: Path, folder: Path, **formats: Sequence[str]) -> set[str]:
    """Writes each output that has something to show, and returns their names in results/.

    `formats` are passed to each one's Writer.
    """
    outputs, written = shown_outputs(record), set()
    for definition in DEFINITIONS.values():
        if sources := tuple(f"{name}_seeds.csv" for name in definition.tables if name in outputs):
            first = next(outputs[name] for name in definition.tables if name in outputs)
            update = {"name": definition.name, "rows": (), "sources": sources}
            outputs[definition.name] = first.model_copy(update=update)
        for suffix in (".png", "_caption.txt"):
            if (file := f"figures/{definition.name.rpartition('/')[2]}{suffix}") in record.figures:
                write_bytes(folder / f"{definition.name}{suffix}", (source / file).read_bytes())
                written.add(definition.name)
    for name, output in outputs.items():
        require_comparable(output, source)
        with suppress(NothingToShow):
            writer = Writer(name, source, folder, **formats, writes_empty_tables=False)
            place = definition_of(name).plotted_along
            if place and len(set(map(place, output.rows))) < 2:  # one point: its CSV, and no plot
                writer = replace(writer, figure_formats=())
            resolve_name(definition_of(name).writer)(output, writer)
            written |= {name} if writer.figure_formats else set()
    return written


def verdicts_of(parts: Sequence[Record], source: Path) -> Verdicts:
    """`parts` are in the order of preference."""
    published, of_parts = published_cells(), [_our_cells(part, source) for part in parts]
    cells = pd.concat(of_parts, ignore_index=True)
    keys = [*map(preference, *(cells[key] for key in ("at_scale", "preset", "changes", "seeds")))]
    cells = cells.iloc[sorted(range(len(cells)), key=keys.__getitem__, reverse=True)]
    comparison = compare_cells(published, cells.drop_duplicates(KEY))
    full = cells[cells["at_scale"]]
    by_warm_up = [same.drop_duplicates(KEY) for _, same in full.groupby("policy")]
    claims = [claim for p in PAPERS for claim in read_claims(_file(p, "claims.yaml"), p.key)]
    return Verdicts(comparison, *judge_claims(claims, published, by_warm_up, of_parts))


def published_module(paper: Paper) -> Any:
    """Returns the paper's published.py."""
    return import_module(f"{paper.package}.published")


def published_cells() -> pd.DataFrame:
    table = pd.concat(
        pd.read_csv(_file(paper, "published.csv"), dtype=dict.fromkeys(KEY, str)).assign(
            paper=paper.key
        )
        for paper in PAPERS
    )
    table = table.assign(negatives="", at_scale=True, collapsed=0, changes="", preset="", policy="")
    return table.fillna(dict.fromkeys(KEY, ""))[CELL_COLUMNS].reset_index(drop=True)


def _file(paper: Paper, name: str) -> Path:
    return Path(published_module(paper).__file__).with_name(name)


def _our_cells(record: Record, source: Path) -> pd.DataFrame:
    cells = []
    for paper, output in _compared_outputs(record):
        require_comparable(output, source)
        at_scale = {row.run for row in output.rows if row.at_scale}
        policies = {row.run: row.policy for row in output.rows}
        for key, values, scores in published_module(paper).our_cells(output, source):
            mean, std, seeds = Sample.of(values)
            cells.append(
                dict.fromkeys(KEY, "")
                | {"paper": paper.key, "table": output.short_name}
                | {name: str(value) for name, value in key.items()}
                | {"mean": mean, "std": std, "seeds": seeds, "collapsed": count_collapsed(scores)}
                | {"at_scale": set(scores["run"]) <= at_scale, "changes": "; ".join(output.changes)}
                | {"preset": output.preset, "policy": policies[scores["run"].iloc[0]] or ""}
            )
    types = dict.fromkeys(KEY, str) | {"mean": float, "std": float, "at_scale": bool}
    return pd.DataFrame(cells, columns=CELL_COLUMNS).astype(types).drop_duplicates(KEY)


def _compared_outputs(record: Record) -> Iterator[tuple[Paper, Output]]:
    shown = shown_outputs(record)
    for paper in PAPERS:
        for definition in (one for one in paper.outputs if one.name in record.outputs):
            # A row counts with all of its own seeds. Only means over games need a common block.
            finished = finished_part(record.outputs[definition.name], record.holds)
            if finished and definition.when_unfinished == "same_methods":
                yield from ((paper, finished.with_rows([row])) for row in finished.rows)
            if definition.name in shown:
                yield paper, shown[definition.name]
