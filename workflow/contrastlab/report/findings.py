"""What a report opens with: the claims that the runs decide, and the size of each effect."""

import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from contrastlab.report.claims import (
    CONTRADICTED,
    FINDINGS,
    SUPPORTED,
    Case,
    describe_case,
    side_label,
)
from contrastlab.report.labels import count_of, dataset_label
from contrastlab.report.style import BLUE, GREY, legend_above, new_figure

SEEN, IN_PART = FINDINGS[SUPPORTED], "seen in part"
MEANINGS = {
    SUPPORTED: "supported at the paper's settings",
    CONTRADICTED: "contradicted at the paper's settings",
    SEEN: "seen at another scale",
    FINDINGS[CONTRADICTED]: "not seen at another scale",
    IN_PART: "seen in some comparisons only",
}
OPEN = "still open, for want of more seeds or games"


class Finding(NamedTuple):
    id: str
    claim: str
    verdict: str
    example: str
    cases: str


def findings_of(claims: pd.DataFrame, cases: pd.DataFrame) -> list[Finding]:
    """Returns the claims on which the runs say something, each with a comparison that says it."""
    findings = []
    for claim in claims.to_dict("records"):
        verdicts = (claim["ours_verdict"], claim["other_scale_finding"], IN_PART)
        verdict = next(one for one in verdicts if one in MEANINGS)
        ours = cases[(cases["id"] == claim["id"]) & (cases["source"] != "published")]
        deciding = ours[
            ours["verdict"].isin([SUPPORTED, SEEN] if verdict == IN_PART else [verdict])
        ]
        if len(deciding):
            first = deciding.iloc[0]
            example = describe_case(Case(*first[list(Case._fields)]))
            tally = claim[f"{first['source']}_cases"]
            findings.append(Finding(claim["id"], claim["claim"], verdict, example, tally))
    return findings


def summary_of(claims: pd.DataFrame, findings: list[Finding]) -> str:
    if not (tested := int((claims["preset"] != "").sum())):
        return f"These runs test none of the papers' {len(claims)} claims."
    counts = Counter(MEANINGS[one.verdict] for one in findings) + Counter(
        {OPEN: tested - len(findings)}
    )
    parts = (f"{n} {'is' if n == 1 else 'are'} {meaning}." for meaning, n in counts.items())
    return f"These runs test {tested} of the papers' {len(claims)} claims. {' '.join(parts)}"


def draw_effects(cases: pd.DataFrame, path: Path) -> None:
    """Draws each comparison that has runs, beside its published size. With none, draws nothing."""
    ours = cases[cases["source"] != "published"].drop_duplicates(["id", "a", "b", "row"])
    parts = {
        "Difference in 10-step Hits@1 (points)": ours[ours["slots"] != ""],
        "Difference in probe F1": ours[ours["slots"] == ""],
    }
    parts = {name: part for name, part in parts.items() if len(part)}
    if not parts:
        return
    caption = (
        "Each row is a comparison that a claim of the papers makes. Published F1 is over the same "
        "games as ours. Hits@1 is how often a predicted state is nearest to the true one. "
        "Probe F1 is how well a linear classifier reads the game's state from the features."
    )
    heights = [len(part) + 0.5 for part in parts.values()]
    with new_figure([path], 5, 0.3 * sum(heights) + 0.4 * len(parts) + 0.3, caption) as drawn:
        panels = drawn.subplots(len(parts), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (name, part) in zip(panels, parts.items(), strict=True):
            _draw_leads(axes, part)
            axes.set_xlabel(name)
        legend_above(drawn)


def _draw_leads(axes: Axes, part: pd.DataFrame) -> None:
    places = range(len(part))
    axes.axvline(0, color=GREY, lw=0.8)
    axes.barh(places, part["mean_a"] - part["mean_b"], 0.5, color=BLUE, label="Our runs")
    published = part["published_difference"]
    axes.plot(published, places, "o", ms=4, mfc="white", mec="black", label="Published")
    labels = []
    for case in part.to_dict("records"):
        where = case["row"]
        if case["slots"]:
            where = f"{dataset_label(where)}, {count_of(int(case['slots']), 'slot')}"
        size = "" if case["source"] == "ours" else f", at {case['preset']}"
        labels.append(f"{_comparison_label(case['a'], case['b'])}\n{where}{size}")
    axes.set_yticks(places, labels)
    axes.set_ylim(len(part) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)


def _comparison_label(a: str, b: str) -> str:
    if " - " in a:
        return "BVS-DIM's gain from the larger frame skip"
    first, second = side_label(a), side_label(b)
    # What both sides end in, such as "(local)", is said once.
    shared = re.search(r" (\((global|local)\)|at the larger frame skip)$", first)
    return textwrap.fill(f"{first.removesuffix(shared[0] if shared else '')} minus {second}", 48)
