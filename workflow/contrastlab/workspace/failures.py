"""Finds why a build failed, as Snakemake prints much else after a job's own words."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

FAILED = re.compile(r"^ +log: (results/[^,\n]+\.log).* \(check log file", re.MULTILINE)
CAUSE = re.compile(r"^[\d\- :,]+error: (.*)", re.MULTILINE)


def causes(build_logs: Iterable[str]) -> Iterator[str]:
    """A line for each distinct cause, from Snakemake's logs."""
    found: dict[str, str] = {}
    for name in (name for log in build_logs for name in FAILED.findall(_text(log))):
        for cause in CAUSE.findall(_text(name))[-1:]:
            found.setdefault(cause, name)
    return (f"contrastlab: {cause} (from {name})" for cause, name in found.items())


def _text(name: str) -> str:
    return Path(name).read_text("utf-8", "replace") if Path(name).is_file() else ""
