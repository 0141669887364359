"""How a record's runs were made, from their run.json files, and what data they saw."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contrastlab.data.summary import SUMMARY
from contrastlab.evidence.record import Record
from contrastlab.report.bvsdim.words import count
from contrastlab.report.typeset import TextTable
from contrastlab.storage.files import RUN, read_json


def named(record: Record, folder: Path, file: str) -> list[Path]:
    """The record's files of this name."""
    return [folder / name for name in sorted(record.all_files()) if Path(name).name == file]


def making(record: Record, folder: Path) -> list[tuple[str, str]]:
    """Headings and their facts. Where runs differ, each value has its count."""
    runs = [read_json(path, RUN, _facts, "record it") for path in named(record, folder, "run.json")]
    if not runs:
        return []
    days, hours = sorted(run.pop("day") for run in runs), sum(run.pop("hours") for run in runs)
    when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    facts = [
        ("Trainings", f"{len(runs):,}, begun {when}"),
        (
            "Hours",
            f"{hours:,.2f} by the clock, summed over trainings; collecting and scoring are extra",
        ),
    ]
    for heading in runs[0]:
        counts = Counter(run[heading] for run in runs).most_common()
        listed = (f"{value} ({n})" if len(counts) > 1 else value for value, n in counts)
        facts.append((heading, "; ".join(listed)))
    return facts


def _facts(run: dict[str, Any]) -> dict[str, Any]:
    versions = dict(run["versions"])
    return {
        "day": run["started"][:10],
        "hours": run["seconds"] / 3600,
        "Hardware": f"{run['hardware']} ({run['device']}), {count(run['threads'], 'thread')}",
        "Commit": versions.pop("commit") or "not a checkout",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
    }


def data_sheet(record: Record, folder: Path) -> TextTable:
    rows = [
        [data_name(path), *read_json(path, SUMMARY, lambda one: [*_data_facts(one)], "describe it")]
        for path in named(record, folder, "summary.json")
    ]
    headings = ["Data set", "Episodes", "Distinct starts", "Attempts kept", "Warm-up"]
    caption = "Warm-up is the mean number of steps before the stored ones, where that varies."
    return TextTable([("", heading) for heading in headings], rows, caption, text_columns=1)


def data_name(path: Path) -> str:
    """Of a file in a data set's folder."""
    return path.parent.name.rpartition("-")[0].replace("-", ", ")


def _data_facts(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['episodes']:,}"
    yield f"{summary['distinct_starts']:,}" if summary["distinct_starts"] else ""
    yield f"{summary['share_kept']:.0%}"
    yield (
        f"{summary['warmup']['mean']:.0f}, {summary['about']['policy']}"
        if summary["warmup"]
        else ""
    )
