"""Writes the manual's table of results/benchmark.json, which `contrastlab bench --json` made."""

import json
from pathlib import Path

from contrastlab.report.labels import dataset_label
from contrastlab.report.typeset import TextTable

KINDS = {"cswm": "C-SWM", "stdim": "ST-DIM", "bvsdim": "BVS-DIM", "probe": "Probing"}
HEADINGS = ["Work", "Plain (s)", "Tuned (s)", "Ratio", "Floor (s)", "Plain (GB)", "Tuned (GB)"]


def table(path: Path) -> TextTable:
    report, rows = json.loads(path.read_bytes()), []
    for row in report["rows"]:
        kind, data = row["row"].split("/")
        plain, tuned, floor = (f"{row[f'{s}_seconds']:.3g}" for s in ("plain", "tuned", "floor"))
        ratio = f"{row['ratio']:.1f}x" if kind in KINDS else f"{row['ratio']:.0%}"
        peaks = [f"{row[f'{side}_peak_mb'] / 1000:.1f}" for side in ("plain", "tuned")]
        error = f"{max(row['errors'].values()):.0e}".replace("0e+00", "0") if row["errors"] else ""
        name = f"{KINDS.get(kind, 'Collecting')}, {dataset_label(data.partition('_skip')[0])}"
        rows.append([name, plain, tuned, ratio, floor, *peaks, error])
    smaller = report["times_smaller_on_disk"].values()
    caption = (
        f"Medians of {report['repeats']} at the {report['preset']} preset and seed 0, on one "
        f"thread of an {report['hardware']}. On disk, the data sets are {min(smaller):,.0f} to "
        f"{max(smaller):,.0f} times smaller than float64 pairs of observations."
    )
    return TextTable([("", name) for name in [*HEADINGS, "Error"]], rows, caption, text_columns=1)
