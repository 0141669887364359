"""contrastlab bench: times the tuned computation against the plain one."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabulate import tabulate

from contrastlab.benchmark.data import prepared, times_smaller
from contrastlab.benchmark.measure import Measurement, fresh_process, measure
from contrastlab.benchmark.work import BenchmarkRow, chosen_rows
from contrastlab.config.load import PROJECT, LoadedSettings, load_settings
from contrastlab.config.machine import tune_allocator
from contrastlab.config.sections import Device
from contrastlab.config.sources import parse_overrides
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.training.device import choose_device
from contrastlab.training.run_record import describe_machine


def bench(options: Namespace) -> None:
    loaded, rows = settings_of(options), chosen_rows(options.only)
    if options.prepare and not options.data:
        raise ContrastlabError("--prepare needs --data, the folder to keep the episodes in")
    with episode_files(loaded, rows, options.data) as files:
        if not options.prepare:
            report = measured(loaded, rows, files, options.repeats)
            print(json.dumps(report, indent=2) if options.json else as_text(report))


def settings_of(options: Namespace, device: Device = "cpu") -> LoadedSettings:
    usual = {"preset": "paper", "device": device}
    return load_settings(PROJECT, usual | parse_overrides(options.config))


@contextmanager
def episode_files(
    loaded: LoadedSettings, rows: list[BenchmarkRow], folder: Path | None, few: bool = False
) -> Iterator[dict[str, Path]]:
    with tempfile.TemporaryDirectory() as scratch:
        names = dict.fromkeys(row.data for row in rows)
        yield {
            name: prepared(loaded.settings, name, folder or Path(scratch), few) for name in names
        }


def _machine(loaded: LoadedSettings) -> dict[str, Any]:
    """Describes the machine from another process, set up as the timed ones are."""
    with fresh_process() as process:
        settings = loaded.settings
        device = process.submit(choose_device, settings.device, settings.threads, settings.gpu_use)
        return process.submit(describe_machine, device.result()).result()


def measured(
    loaded: LoadedSettings, rows: list[BenchmarkRow], files: dict[str, Path], repeats: int
) -> dict[str, Any]:
    settings, machine, measured = loaded.settings, _machine(loaded), list[Measurement]()
    for row in rows:
        log.info("timing %s", row.name)
        measured.append(measure(row, settings, files[row.data], settings.device, repeats))
    return {
        **machine,
        "allocator": tune_allocator(),
        "preset": settings.preset,
        "changes": loaded.changes,
        "repeats": repeats,
        "rows": [measurement._asdict() for measurement in measured],
        "times_smaller_on_disk": {name: times_smaller(path) for name, path in files.items()},
    }


def as_text(report: dict[str, Any]) -> str:
    about = ", ".join([f"preset {report['preset']}", *report["changes"]])
    headings = ["Plain (s)", "Tuned (s)", "Ratio", "Floor (s)", "Plain (GB)", "Tuned (GB)", "Error"]
    times = table(["Row", *headings], [_cells(Measurement(**row)) for row in report["rows"]])
    sizes = table(
        ["Data set", "Times smaller than float64"],
        [[name, f"{times:.0f}"] for name, times in report["times_smaller_on_disk"].items()],
    )
    return (
        f"{report['hardware']}, {report['threads']} thread(s); {about}.\n"
        f"Times are medians of {report['repeats']}.\n\n{times}\n\n{sizes}"
    )


def _cells(row: Measurement) -> list[str]:
    ratio = f"{row.ratio:.0%}" if row.row.startswith("collect/") else f"{row.ratio:.1f}x"
    slow, fast, floor = (
        f"{s:#.3g}" for s in (row.plain_seconds, row.tuned_seconds, row.floor_seconds)
    )
    peaks = (f"{mb / 1000:.1f}" for mb in (row.plain_peak_mb, row.tuned_peak_mb))
    return [row.row, slow, fast, ratio, floor, *peaks, error_text(row.errors)]


def error_text(errors: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {error:.0e}" if error else f"{name} 0" for name, error in errors.items()
    )


def table(columns: list[str], rows: list[list[str]]) -> str:
    text: str = tabulate(rows, columns, tablefmt="github", disable_numparse=True)
    return text
