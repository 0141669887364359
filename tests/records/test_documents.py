"""Every table and figure at the papers' full size, in real LaTeX, and the report in a browser."""

import contextlib
import json
import re
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from contrastlab.cli import main
from contrastlab.config.games import ram_variables
from contrastlab.jobs.tunings import choice_path
from contrastlab.pipeline.build import Build
from contrastlab.storage.files import write_json
from contrastlab.storage.scores import (
    CHOICE,
    PlanningScore,
    ProbeScore,
    Score,
    write_planning_scores,
    write_probe_scores,
    write_scores,
)
from tests.records.made_up import KEYS

pytestmark = pytest.mark.documents

SETTINGS = {
    "preset": "overnight",
    "seeds": 2,
    "experiments": {
        "sweep": {
            "datasets": "pong",
            "methods": ["cswm", "cswm_er"],
            "sweep": {"cswm.beta": [0, 1]},
        },
        "probed": {"datasets": "boxing", "methods": ["stdim_c", "random_cnn"]},
    },
    "bvsdim": {"games": ["boxing", "montezuma_revenge", "pong", "space_invaders"]},
}
# The text block of ICML's style.
PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage[textwidth=6.75in,textheight=9in]{geometry}
\usepackage{booktabs,graphicx}
\graphicspath{{./}{bvsdim/}}
\begin{document}
"""
MEASURE = """<iframe src="report.html" width="{width}" height="800" style="border: 0"></iframe>
<script>onload = () => {{
  const page = frames[0].document;
  page.querySelectorAll("details").forEach(one => one.open = true);
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    pictureTop: page.images[0].getBoundingClientRect().top,
    deadLinks: [...page.links].filter(link => !page.getElementById(link.hash.slice(1))).length,
    text: page.querySelector(".opening").innerText,
  }});
}}</script>"""


def score_everything(build):
    rng = np.random.default_rng(0)
    for row in (row for output in build.outputs.values() for row in output.rows if row.tuning):
        chosen = build.graph.specs[row.tuning].candidates[0].model_dump()
        write_json(Path(choice_path(row.tuning)), CHOICE, chosen)
    rows = (row for name in build.outputs for row in build.output(name).rows)
    files = {Path("results", path): row for row in rows for s in row.seeds for path in row.paths(s)}
    for path, row in files.items():
        if path.name.startswith("scores"):
            write_scores(path, [Score(*key, rng.uniform(20, 99), 10) for key in KEYS])
        elif path.name.startswith("planning"):
            write_planning_scores(
                path, [PlanningScore(n, rng.uniform(0, 99), 5, 99) for n in (1, 5, 10)]
            )
        elif path.suffix == ".csv":
            pairs = product(("validation", "test"), ram_variables(row.dataset)[:20])
            f1 = rng.uniform(0.5, 1)
            write_probe_scores(
                path, [ProbeScore(s, v.name, v.categories, f1, f1) for s, v in pairs]
            )


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("documents")):
        Path("contrastlab.yaml").write_text(json.dumps(SETTINGS))
        score_everything(Build(SETTINGS))
        assert main(["record"]) == main(["replay"]) == 0
    return folder / "results/replayed"


def test_every_table_and_figure_compiles_and_fits_the_page(replayed):
    files = sorted(path.relative_to(replayed) for path in replayed.rglob("*.tex"))
    assert len(files) > 25
    body = "".join(
        f"\\graphicspath{{{{{file.parent}/}}}}\\input{{{file}}}\\clearpage\n" for file in files
    )
    (replayed / "all.ltx").write_text(f"{PREAMBLE}{body}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.ltx"]
    done = subprocess.run(command, cwd=replayed, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r".*\s+(?:Overfull|LaTeX Warning: Float too large).*", done.stdout)

    texts = [(replayed / file).read_text() for file in files]
    labels = [re.findall(r"\\label\{(.+)\}", text) for text in texts]
    assert len({label for [label] in labels}) == len(files)
    assert not any("resizebox" in text for text in texts)


@pytest.mark.parametrize("width", [1280, 375])
def test_report_opens_on_its_findings_and_fits_the_screen(replayed, tmp_path, width):
    (replayed / "measure.html").write_text(MEASURE.format(width=width))
    command = ["chromium", "--headless", "--no-sandbox", "--allow-file-access-from-files"]
    command += [f"--user-data-dir={tmp_path}", "--dump-dom", (replayed / "measure.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    found = json.loads(re.search(r"<body>(\{.*\})", shown, re.DOTALL)[1].replace("&lt;", "<"))
    assert (found["overflow"], found["broken"], found["deadLinks"]) == (0, 0, 0)
    assert found["pictureTop"] < 400
    assert "These runs test 15 of the papers' 15 claims" in found["text"]
    assert not re.search(r"\w_\w|table\d", found["text"])
