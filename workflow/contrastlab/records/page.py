"""The report: one HTML page that needs no other file, and no network."""

import base64
import io
import tempfile
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import yaml
from markupsafe import Markup
from PIL import Image

import contrastlab
from contrastlab.config.machine import commit
from contrastlab.papers import PAPERS, extensions
from contrastlab.pipeline.build import Build
from contrastlab.records.provenance import (
    data_name,
    data_table,
    draw_curves,
    files_named,
    training_facts,
)
from contrastlab.records.record import Record
from contrastlab.records.replay import (
    Verdicts,
    published_module,
    shown_outputs,
    verdicts_of,
    write_outputs,
)
from contrastlab.records.snapshot import progress_of, snapshot
from contrastlab.report.claims import Case, describe_case
from contrastlab.report.comparison import DIFFERS
from contrastlab.report.comparison_figure import draw_comparison, drawn_cells
from contrastlab.report.findings import draw_effects, findings_of, summary_of
from contrastlab.report.style import caption_file
from contrastlab.report.typeset import Mean, to_html
from contrastlab.storage.files import write_text


class Picture(NamedTuple):
    title: str
    source: str


class ComparedCell(NamedTuple):
    ours: str
    published: str
    differs: bool


class ComparedRow(NamedTuple):
    labels: list[str]
    cells: list[ComparedCell | None]
    seeds: str
    scale: str
    """Empty if none of the row was run."""


class ComparedTable(NamedTuple):
    """A published table, with two figures in each cell."""

    output: str
    title: str
    labels: list[str]
    columns: list[tuple[str, str]]
    rows: list[ComparedRow]
    cells_run: int
    cells: int


def write_comparison(overrides: dict[str, Any], out: Path) -> None:
    """Job: writes the comparison and the claims, for what has finished under these settings."""
    with snapshot(Build(overrides), figures=False) as (record, folder):
        verdicts_of([record], folder).write(out.parent)


def write_report(overrides: dict[str, Any], out: Path) -> None:
    """Job: writes the page, for what has finished under these settings."""
    with snapshot(build := Build(overrides), sheets=True) as (record, folder):
        write_page(record, folder, verdicts_of([record], folder), out, progress_of(build))


def write_page(
    record: Record,
    folder: Path,
    verdicts: Verdicts,
    path: Path,
    progress: Mapping[str, tuple[int, int]] | None = None,
) -> None:
    """Writes report.html. `progress` has each output's counts of finished and planned runs."""
    with tempfile.TemporaryDirectory() as name:
        write_outputs(
            record, folder, out := Path(name), table_formats=[".html"], figure_formats=[".png"]
        )
        if len(drawn_cells(verdicts.comparison)):
            draw_comparison(verdicts.comparison, [out / "comparison.png"])
        draw_effects(verdicts.claims_cases, out / "effects.png")
        captions = {
            _stem(p, out): caption_file(p).read_text("utf-8")
            for p in out.rglob("*.png")
            if caption_file(p).exists()
        }
        tables = {_stem(p, out): Markup(p.read_text("utf-8")) for p in out.rglob("*.html")}
        pictures = {_stem(p, out): _embedded(p) for p in out.rglob("*.png")}
        curves = [Picture(title, _embedded(p)) for title, p in draw_curves(record, folder, out)]

    outputs, data = shown_outputs(record), data_table(record, folder)
    held = {name: sum(map(record.holds, one.paths())) for name, one in record.outputs.items()}
    sheets = [p for p in files_named(record, folder, "sheet.png") if "train" in p.parent.name]
    cases: dict[tuple[str, str], list[str]] = {}
    for claim, source, *case in verdicts.claims_cases.to_numpy():
        cases.setdefault((claim, source), []).append(describe_case(Case(*case)))

    findings = findings_of(verdicts.claims, verdicts.claims_cases)
    page = _template().render(
        record=record,
        papers={paper.key: paper.authors for paper in PAPERS},
        claims=verdicts.claims.to_dict("records"),
        cases=cases,
        scales=verdicts.comparison["scale"].value_counts().to_dict(),
        compared=list(compared_tables(verdicts.comparison)),
        tables=tables,
        pictures=pictures,
        captions=captions,
        summary=summary_of(verdicts.claims, findings),
        findings=findings,
        titles=_titles() | {one.name: one.title for one in extensions.OUTPUTS},
        figures=_titles("figure", "image_figure"),
        tests=_titles("welch"),
        extensions={one.name: one.title for one in extensions.OUTPUTS},
        experiments=[name for name in outputs if name.startswith("experiments/")],
        curves=curves,
        data=Markup(to_html(data)) if data.rows else None,
        sheets=[Picture(data_name(p), _embedded(p)) for p in sheets],
        unfinished={name: count for name, count in (progress or {}).items() if count[0] < count[1]},
        left_out={
            n: held[n] - len(o.paths()) for n, o in outputs.items() if held[n] > len(o.paths())
        },
        changes=sorted({change for one in outputs.values() for change in one.changes}),
        training_facts=training_facts(record, folder),
        settings=[
            yaml.safe_dump(one, sort_keys=False, default_flow_style=None) for one in record.settings
        ],
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=contrastlab.__version__,
        commit=commit(),
    )
    write_text(path, page)


def _titles(*rules: str) -> dict[str, str]:
    """Returns the title of each output that one of these rules makes, or else of every one."""
    outputs = ((paper, output) for paper in PAPERS for output in paper.outputs)
    return {
        one.name: f"{paper.authors}, {one.title}"
        for paper, one in outputs
        if one.rule in rules or not rules
    }


def compared_tables(comparison: pd.DataFrame) -> Iterator[ComparedTable]:
    for (key, name), table in comparison.groupby(["paper", "table"], sort=False):
        [paper] = (paper for paper in PAPERS if paper.key == key)
        [output] = (one.name for one in paper.outputs if one.name.rpartition("/")[2] == name)
        layout = published_module(paper)
        cells = {
            (layout.row_labels_of(c), layout.heading_of(c)): c for c in table.to_dict("records")
        }
        labels, columns = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
        rows = []
        for label in labels:
            of_row = [cells.get((label, column)) for column in columns]
            run = [cell for cell in of_row if cell and cell["scale"]]
            seeds = str(min(cell["seeds"] for cell in run)) if run else ""
            scale = " and ".join(sorted({cell["scale"] for cell in run}))
            shown = [_compared_cell(cell, layout.DECIMALS) if cell else None for cell in of_row]
            rows.append(ComparedRow(list(label), shown, seeds, scale))
        title, run_count = _titles("table")[output], int(table["mean"].count())
        yield ComparedTable(output, title, layout.HEADINGS, columns, rows, run_count, len(table))


def _compared_cell(cell: Mapping[Any, Any], decimals: int) -> ComparedCell:
    collapsed = bool(cell["scale"] and cell["collapsed"])
    ours = str(Mean(cell["mean"], cell["std"], decimals, collapsed=collapsed))
    published = str(Mean(cell["published_mean"], cell["published_std"], decimals))
    return ComparedCell(ours if cell["scale"] else "", published, cell["reading"] == DIFFERS)


def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html")


def _stem(path: Path, out: Path) -> str:
    return path.relative_to(out).with_suffix("").as_posix()


def _embedded(path: Path) -> str:
    """Returns a picture as a data URL in 256 colours, which makes the page a third of the size."""
    with Image.open(path) as image:
        few = image.convert("RGB").quantize(
            256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE
        )
    few.save(content := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
