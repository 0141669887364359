"""The report: one HTML page that needs no other file, and no network."""

import base64
import io
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import jinja2
import yaml
from markupsafe import Markup
from PIL import Image

import contrastlab
from contrastlab.evidence import provenance
from contrastlab.evidence.beside import PAPERS, tables_beside
from contrastlab.evidence.cells import shown
from contrastlab.evidence.claims import Case, described
from contrastlab.evidence.comparison_figure import draw_comparison
from contrastlab.evidence.curves import draw_curves
from contrastlab.evidence.finished import files_of
from contrastlab.evidence.outputs import Verdicts, write_outputs
from contrastlab.evidence.record import Record
from contrastlab.report.typeset import to_html
from contrastlab.storage.files import write_text
from contrastlab.storage.versions import commit

FIGURES = {
    "figure1": "Biza et al., Figure 1: the worlds",
    "figure2": "Figure 2: codes of an immovable and a movable object",
    "figure3": "Figure 3: Hits@1 by prediction steps",
    "figure4": "Figure 4: the sweep of β",
    "figure5": "Figure 5: decoded predictions",
    "figure6": "Figure 6: more negatives",
    "figure7": "Figure 7: maps and codes of each slot",
    "bvsdim/games": "Mengistu et al.: F1 by game",
    "bvsdim/ratios": "The search over ratios",
    "bvsdim/views": "An anchor and its views",
}


class Picture(NamedTuple):
    title: str
    source: str


def write_page(
    record: Record,
    folder: Path,
    verdicts: Verdicts,
    path: Path,
    progress: Mapping[str, tuple[int, int]] | None = None,
) -> None:
    """`progress` has each output's finished and planned runs, unless the record stands alone."""
    with tempfile.TemporaryDirectory() as name:
        write_outputs(record, folder, out := Path(name), [".html"], [".png"])
        draw_comparison(verdicts.comparison, [out / "comparison.png"])
        tables = {_stem(p, out): Markup(p.read_text("utf-8")) for p in out.rglob("*.html")}
        pictures = {_stem(p, out): _embedded(p) for p in out.rglob("*.png")}
        curves = [Picture(title, _embedded(p)) for title, p in draw_curves(record, folder, out)]

    jobs, data = shown(record), provenance.data_sheet(record, folder)
    held = {name: sum(map(record.holds, files_of(job))) for name, job in record.outputs.items()}
    sheets = [p for p in provenance.named(record, folder, "sheet.png") if "train" in p.parent.name]
    cases: dict[tuple[str, str], list[str]] = {}
    for claim, source, *case in verdicts.claims_cases.to_numpy():
        cases.setdefault((claim, source), []).append(described(Case(*case)))

    page = _template().render(
        record=record,
        papers=PAPERS,
        claims=verdicts.claims.to_dict("records"),
        cases=cases,
        scales=verdicts.comparison["scale"].value_counts().to_dict(),
        beside=list(tables_beside(verdicts.comparison)),
        tables=tables,
        pictures=pictures,
        figures=FIGURES,
        experiments=[name for name in jobs if name.startswith("experiments/")],
        curves=curves,
        data=Markup(to_html(data)) if data.rows else None,
        sheets=[Picture(provenance.data_name(p), _embedded(p)) for p in sheets],
        unfinished={name: count for name, count in (progress or {}).items() if count[0] < count[1]},
        left_out={
            n: held[n] - len(files_of(j)) for n, j in jobs.items() if held[n] > len(files_of(j))
        },
        changes=sorted({change for job in jobs.values() for change in job.changes}),
        making=provenance.making(record, folder),
        settings=[
            yaml.safe_dump(one, sort_keys=False, default_flow_style=None) for one in record.settings
        ],
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=contrastlab.__version__,
        commit=commit(),
    )
    write_text(path, page)


def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html")


def _stem(path: Path, out: Path) -> str:
    return path.relative_to(out).with_suffix("").as_posix()


def _embedded(path: Path) -> str:
    """In 256 colours, which makes the page a third of the size."""
    with Image.open(path) as image:
        few = image.convert("RGB").quantize(
            256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE
        )
    few.save(content := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
