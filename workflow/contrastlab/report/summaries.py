"""Summarises the long table over seeds, and compares two of its rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from contrastlab.report.scores import FLOORS, Record
from contrastlab.report.statistics import Sample, welch


def count_collapsed(scores: pd.DataFrame) -> int:
    """Returns how many of the runs and seeds behind these scores have collapsed."""
    return len(scores.loc[scores["collapsed"] > 0, ["run", "seed"]].drop_duplicates())


@dataclass(frozen=True)
class Scores:
    """A long table, with what a CSV file says of each of its rows before and after the figures."""

    long: pd.DataFrame
    labels: pd.DataFrame
    origin: pd.DataFrame

    def of_row(self, number: int) -> pd.DataFrame:
        return self.long[self.long["row"] == number]

    def summary(self) -> pd.DataFrame:
        """Returns means, sample standard deviations and mean FLOORS, by `row` and `score`."""
        return self.long.groupby(["row", "score"], sort=False).agg(
            mean=("value", "mean"),
            std=("value", "std"),
            seeds=("value", "size"),
            collapsed=("collapsed", "sum"),
            **{floor: (floor, "mean") for floor in FLOORS},
        )

    def by_row(self, names: Sequence[str], beside: Sequence[str] = ()) -> pd.DataFrame:
        """Returns NAME_mean, NAME_std and the floors of each name, and the means of `beside`."""
        wide: Any = self.summary().unstack()
        figures = {f"{n}_{part}": wide[part, n] for n in names for part in ("mean", "std")}
        figures |= {name: wide["mean", name] for name in beside}
        figures |= {key: wide[key].max(axis=1).astype(int) for key in ("seeds", "collapsed")}
        floors = pd.DataFrame({f"{n}_{floor}": wide[floor, n] for n in names for floor in FLOORS})
        return self.labelled(pd.DataFrame(figures)).join(floors.dropna(axis=1, how="all"))

    def by_seed(self, kind: str, columns: Sequence[str], names: Sequence[str] = ()) -> pd.DataFrame:
        """Returns the lines of one kind of file, with a further column for each of these scores."""
        key, others = ["row", "seed"], self.long[self.long["score"].isin(names)]
        wide = others.pivot(index=key, columns="score", values="value").reindex(columns=[*names])
        lines = self.long[self.long["kind"] == kind]
        lines = lines.drop(columns=[*names], errors="ignore").join(wide, on=key).set_index("row")
        first = self.labelled(lines.reindex(columns=["seed", *columns]))
        last = [name for name in ("run", "collapsed", *names) if name not in columns]
        return first.assign(**{name: lines[name].array for name in last})

    def labelled(self, figures: pd.DataFrame) -> pd.DataFrame:
        """Puts figures, which are indexed by `row`, between the labels and the origin."""
        parts = self.labels.loc[figures.index], figures, self.origin.loc[figures.index]
        return pd.concat(parts, axis=1)


def compare(
    a: pd.DataFrame, b: pd.DataFrame, names: Iterable[str], capped: bool
) -> Iterator[Record]:
    """Yields Welch's test of a - b for each score that both parts of a long table have.

    `capped` says that a collapsed model's scores are set by a rule, and so cannot be tested.
    """
    collapsed = count_collapsed(a) + count_collapsed(b)
    for name in names:
        values = [part["value"][part["score"] == name].dropna().tolist() for part in (a, b)]
        if all(values):
            first, second = map(Sample.of, values)
            means = {"score": name, "mean_a": first.mean, "mean_b": second.mean}
            seeds = {"seeds_a": first.size, "seeds_b": second.size}
            test = welch(first, second, capped and collapsed)
            yield means | seeds | test._asdict() | {"collapsed": collapsed}
