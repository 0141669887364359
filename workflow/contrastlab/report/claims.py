"""Tests each claim of claims.yaml on the published figures, and on ours."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from math import isnan, nan
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import yaml
from pydantic import BaseModel, ConfigDict

from contrastlab.report.labels import GRID_LABELS, count_of, dataset_label, method_label
from contrastlab.report.statistics import Sample, welch, wilcoxon

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "not enough evidence"
NEARLY_TWICE = 1.9


class Outcome(NamedTuple):
    verdict: str
    p: float = nan
    reason: str = ""
    """Why no test could be made."""
    against: str = ""
    """What a was tested against, unless that is b itself."""


def greater(a: Sample, b: Sample, level: float, factor: float = 1) -> Outcome:
    """Tests whether a exceeds `factor` times b."""
    test = welch(a, Sample(factor * b.mean, factor * b.std, b.size))
    against = "" if factor == 1 else f"{factor:g} times the second"
    return _signed(test.difference, test.p, level, test.reason)._replace(against=against)


def doubles(a: Sample, b: Sample, level: float) -> Outcome:
    """Tests that a exceeds b, and requires a ratio within 5% of 2. No test can show exactly 2."""
    twice, more = greater(a, b, level, factor=2), greater(a, b, level)
    if twice.verdict == CONTRADICTED:
        return twice
    return more if a.mean >= NEARLY_TWICE * b.mean else more._replace(verdict=UNDECIDED)


def no_gain(a: Sample, b: Sample, level: float, margin: float) -> Outcome:
    """Tests that a leads by less than `margin`. A mere lack of significance would show nothing."""
    within = greater(b._replace(mean=b.mean + margin), a, level)
    gain = greater(a, b, level)
    if within.verdict != SUPPORTED and gain.verdict == SUPPORTED:
        return gain._replace(verdict=CONTRADICTED)
    return within._replace(against=f"the second plus {margin:g}")


def paired(a: Sequence[float], b: Sequence[float], level: float) -> Outcome:
    """Tests whether a exceeds b, paired by game."""
    test = wilcoxon(a, b)
    # The mean difference can have the other sign, by one game that is far out.
    leads = sorted((x - y for x, y in zip(a, b, strict=True) if round(x - y, 9)), key=abs)
    direction = sum(rank * (1 if lead > 0 else -1) for rank, lead in enumerate(leads, 1))
    return _signed(direction, test.p, level, test.reason)


def overall(verdicts: Sequence[str]) -> str:
    """Returns a claim's verdict. One case can contradict it, and support needs every case."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return SUPPORTED if set(verdicts) == {SUPPORTED} else UNDECIDED


def possible(outcomes: Sequence[tuple[str, float]], planned: int, level: float) -> str:
    """Returns the verdict on a claim that something can happen, from each case's verdict and p."""
    # One case is enough, so its p is corrected for the number of tries (Bonferroni).
    if any(verdict == SUPPORTED and p * planned < level for verdict, p in outcomes):
        return SUPPORTED
    failed = sum(verdict == CONTRADICTED for verdict, _ in outcomes)
    return CONTRADICTED if failed == planned else UNDECIDED


def _signed(direction: float, p: float, level: float, reason: str) -> Outcome:
    if reason or p >= level:
        return Outcome(UNDECIDED, p, reason)
    return Outcome(SUPPORTED if direction > 0 else CONTRADICTED, p)


CellKey = dict[str, str]

FINDINGS = {SUPPORTED: "seen", CONTRADICTED: "not seen", UNDECIDED: "unclear"}
"""For runs at another scale, which neither confirm nor refute the paper."""


class Pair(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")
    a: CellKey
    b: CellKey
    less: "Pair | None" = None
    """A difference that a - b must exceed."""


class Claim(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")
    id: str
    paper: str
    section: str
    claim: str
    test: Literal["greater", "doubles", "no_gain", "paired"]
    needs: Literal["all", "one"] = "all"
    level: float = 0.05
    factor: float = 1
    margin: float = 0
    cell: dict[str, str | list[str]]
    pairs: list[Pair]

    def cases(self) -> Iterator[tuple[CellKey, Pair]]:
        lists = [value if isinstance(value, list) else [value] for value in self.cell.values()]
        for values, pair in product(product(*lists), self.pairs):
            yield {"paper": self.paper, **dict(zip(self.cell, values, strict=True))}, pair


class Case(NamedTuple):
    row: str
    """The data set, or how many games."""
    slots: str
    a: str
    b: str
    mean_a: float
    mean_b: float
    seeds: float
    """The fewer of the two; NaN if the paper does not say."""
    p: float
    verdict: str
    reason: str
    collapsed: int
    preset: str
    tested_against: str
    published_difference: float
    """Of a and b, over the same games."""


def read_claims(path: Path, paper: str) -> list[Claim]:
    return [Claim(paper=paper, **claim) for claim in yaml.safe_load(path.read_bytes())]


def judge_claims(
    all_claims: Iterable[Claim],
    published: pd.DataFrame,
    at_scale: Sequence[pd.DataFrame],
    any_scale: Sequence[pd.DataFrame],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns a table with a row for each claim, and another with a row for each case.

    Only cells of the same table in these lists can be compared. Of those `at_scale`, a case takes
    the one with the most seeds, and of the others the first that has its cells at another scale.
    """
    claims, cases = [], []
    for claim in all_claims:
        found = {"published": [], "ours": [], "other_scale": []}  # type: dict[str, list[Case]]
        planned = list(claim.cases())
        for key, pair in planned:
            case_in = partial(_case, claim, key, pair, published)
            fulls = filter(None, map(case_in, at_scale))
            full = max(fulls, key=lambda case: case.seeds, default=None)
            others = (case_in(cells, other_scale=True) for cells in any_scale)
            tested = case_in(published), full, next(filter(None, others), None)
            for source, case in zip(found, tested, strict=True):
                found[source] += [case] if case else []
        record: dict[str, Any] = claim.model_dump(
            include={"id", "paper", "section", "claim", "test"}
        )
        for source, cases_found in found.items():
            verdict = _verdict(claim, cases_found, len(planned))
            record[f"{source}_cases"] = _tally(cases_found, len(planned))
            if source == "other_scale":
                record["other_scale_finding"] = FINDINGS[verdict] if cases_found else ""
                cases_found = [
                    case._replace(verdict=FINDINGS[case.verdict]) for case in cases_found
                ]
            else:
                record[f"{source}_verdict"] = verdict
            record[f"{source}_evidence"] = _evidence(source, cases_found)
            cases += [{"id": claim.id, "source": source, **case._asdict()} for case in cases_found]
        run = found["ours"] + found["other_scale"]
        presets = _listed(preset for case in run for preset in case.preset.split(", "))
        claims.append(record | {"collapsed": sum(one.collapsed for one in run), "preset": presets})
    return pd.DataFrame(claims), pd.DataFrame(cases, columns=["id", "source", *Case._fields])


def _verdict(claim: Claim, cases: list[Case], planned: int) -> str:
    if claim.needs == "one":
        return possible([(case.verdict, case.p) for case in cases], planned, claim.level)
    # Over games, each case is a part of the claim, and no mere instance of it.
    lacking = [UNDECIDED] * (claim.test == "paired" and len(cases) < planned)
    return overall([case.verdict for case in cases] + lacking)


def _tally(cases: list[Case], planned: int) -> str:
    verdicts = [case.verdict for case in cases]
    held, failed = verdicts.count(SUPPORTED), verdicts.count(CONTRADICTED)
    counts = {"held": held, "failed": failed, "open": planned - held - failed}
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count and cases)


def _case(
    claim: Claim,
    key: CellKey,
    pair: Pair,
    published: pd.DataFrame,
    cells: pd.DataFrame,
    other_scale: bool = False,
) -> Case | None:
    """Tests one case of a claim. Returns None if one of its cells is missing."""
    sides = [pair.a, pair.b, *([pair.less.a, pair.less.b] if pair.less else [])]
    found = [_cells(cells, key | side) for side in sides]
    if claim.test == "paired":
        games = [game for game in found[0].index if all(game in side.index for side in found)]
        found = [side.loc[[game for game in games if game != "mean"]] for side in found]
    if any(side.empty for side in found) or (other_scale and pd.concat(found)["at_scale"].all()):
        return None

    theirs = sum(
        sign * _cells(published, key | side)["mean"].reindex(ours.index).mean(skipna=False)
        for sign, side, ours in zip((1, -1, -1, 1), sides, found, strict=False)
    )
    a, b = (side["mean"].tolist() for side in found[:2])
    if pair.less:
        a, b = ((found[n]["mean"] - found[n + 1]["mean"]).tolist() for n in (0, 2))
    collapsed = int(sum(side["collapsed"].sum() for side in found))
    if claim.test == "paired":
        row, outcome = f"{len(a)} game{'s' * (len(a) > 1)}", paired(a, b, claim.level)
    else:
        row, outcome = found[0].index[0], _welch(claim, *map(_sample, found))
        if collapsed:
            outcome = Outcome(UNDECIDED, reason="a collapsed encoder")
    names = [" ".join(side.values()) for side in sides]
    names = [" - ".join(names[:2]), " - ".join(names[2:])] if pair.less else names
    seeds, slots = pd.concat(found)["seeds"].min(), key.get("slots", "")
    (verdict, p, reason, against), presets = outcome, _listed(pd.concat(found)["preset"])
    result = fmean(a), fmean(b), seeds, p, verdict, reason
    return Case(row, slots, names[0], names[1], *result, collapsed, presets, against, theirs)


def _listed(presets: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(presets))


def _cells(cells: pd.DataFrame, key: CellKey) -> pd.DataFrame:
    matches = [cells[name].to_numpy() == value for name, value in key.items()]  # faster than pandas
    return cells[np.all(matches, axis=0)].set_index("row")


def _sample(cell: pd.DataFrame) -> Sample:
    """Returns a cell as a sample. A published figure with no spread counts as exact."""
    mean, std, seeds = cell[["mean", "std", "seeds"]].astype(float).to_numpy()[0].tolist()
    return Sample(mean, 0, 2) if isnan(seeds) else Sample(mean, std, int(seeds))


def _welch(claim: Claim, a: Sample, b: Sample) -> Outcome:
    if claim.test == "doubles":
        return doubles(a, b, claim.level)
    if claim.test == "no_gain":
        return no_gain(a, b, claim.level, claim.margin)
    return greater(a, b, claim.level, claim.factor)


def _evidence(source: str, cases: list[Case]) -> str:
    if not cases:
        lacking = {
            "published": "The paper prints no figures.",
            "ours": "Not run at the paper's settings.",
        }
        return lacking.get(source, "")
    return "; ".join(map(describe_case, cases)) + "."


def describe_case(case: Case) -> str:
    places = 1 if case.slots else 3
    where = case.row
    if case.slots:
        where = f"{dataset_label(case.row)}, {count_of(int(case.slots), 'slot')}"
    seeds = "" if isnan(case.seeds) else f", {count_of(int(case.seeds), 'seed')}"
    against = case.tested_against and f" (tested against {case.tested_against})"
    test = f", {case.reason or f'p = {case.p:.2g}{against}'}"
    a, b = side_label(case.a), side_label(case.b)
    figures = f"{case.mean_a:.{places}f} for {a} against {case.mean_b:.{places}f} for {b}"
    return f"{where}: {figures}{seeds}{test * (test != seeds)}"


def side_label(side: str) -> str:
    """Returns the words for a Case's `a` or `b`, which lists the keys of a cell."""
    return " ".join(filter(None, map(_key_label, side.split())))


def _key_label(key: str) -> str:
    if key in GRID_LABELS:
        return f"{GRID_LABELS[key].rpartition(' ')[2]} objects"
    if key.isdecimal():
        return count_of(int(key), "negative")
    if key.startswith("frameskip_"):
        return f"{method_label(key.removeprefix('frameskip_'))} at the larger frame skip"
    plain = {"table1": "", "control": "", "-": "minus", "global": "(global)", "local": "(local)"}
    return plain.get(key, method_label(key))
