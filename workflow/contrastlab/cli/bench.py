"""contrastlab bench, and contrastlab check-gpu."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabulate import tabulate

from contrastlab.benchmark.data import prepared, times_smaller
from contrastlab.benchmark.measure import Measurement, agreement, measure
from contrastlab.benchmark.work import BenchmarkRow, chosen_rows
from contrastlab.config.load import PROJECT, LoadedSettings, load_settings
from contrastlab.config.machine import tune_allocator
from contrastlab.config.sections import Device
from contrastlab.config.sources import parse_overrides
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.timing import fresh_process
from contrastlab.progress import log
from contrastlab.training.device import choose_device
from contrastlab.training.run_record import describe_machine


def bench(options: Namespace) -> None:
    loaded, rows = _settings(options), chosen_rows(options.only)
    if options.prepare and not options.data:
        raise ContrastlabError("--prepare needs --data, the folder to keep the episodes in")
    with _episodes(loaded, rows, options.data) as files:
        if not options.prepare:
            _show(_measured(loaded, rows, files, options.repeats), options.json)


def check_gpu(options: Namespace) -> None:
    loaded = _settings(options, device="cuda")
    rows = [row for row in chosen_rows(options.only) if row.kind != "collect"]
    _machine(loaded)  # a missing GPU is told of before anything is collected
    with _episodes(loaded, rows, options.data) as files:
        checks = []
        for row in (row for row in rows if row.kind != "probe"):
            log.info("comparing %s with the CPU", row.name)
            checks.append(agreement(row, loaded.settings, files[row.data], loaded.settings.device))
        report = _measured(loaded, rows, files, options.repeats)
    _show(report | {"against_cpu": [check._asdict() for check in checks]}, options.json)
    if failed := [check.row for check in checks if not check.passed]:
        raise ContrastlabError(f"the check failed for {', '.join(failed)}")


def _settings(options: Namespace, device: Device = "cpu") -> LoadedSettings:
    usual = {"preset": "paper", "device": device}
    return load_settings(PROJECT, usual | parse_overrides(options.config))


@contextmanager
def _episodes(
    loaded: LoadedSettings, rows: list[BenchmarkRow], folder: Path | None
) -> Iterator[dict[str, Path]]:
    with tempfile.TemporaryDirectory() as scratch:
        names = dict.fromkeys(row.data for row in rows)
        yield {name: prepared(loaded.settings, name, folder or Path(scratch)) for name in names}


def _machine(loaded: LoadedSettings) -> dict[str, Any]:
    """Describes the machine from another process, so that this one holds no GPU memory."""
    with fresh_process() as process:
        device = process.submit(choose_device, loaded.settings.device, loaded.settings.threads)
        return process.submit(describe_machine, device.result()).result()


def _measured(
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


def _show(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
        return
    about = ", ".join([f"preset {report['preset']}", *report["changes"]])
    print(f"{report['hardware']}, {report['threads']} thread(s); {about}.")
    print(f"Times are medians of {report['repeats']}.")
    _table(
        [
            "Row",
            "Plain (s)",
            "Tuned (s)",
            "Ratio",
            "Floor (s)",
            "Plain (GB)",
            "Tuned (GB)",
            "Error",
        ],
        [_cells(Measurement(**row)) for row in report["rows"]],
    )
    _table(
        ["Data set", "Times smaller than float64"],
        [[name, f"{times:.0f}"] for name, times in report["times_smaller_on_disk"].items()],
    )
    if "against_cpu" in report:
        _table(
            ["Row", "Error against the CPU", "Waits in a step", "Check"],
            [
                [
                    c["row"],
                    _errors(c["errors"]),
                    "yes" if c["waits"] else "no",
                    "passed" if c["passed"] else "FAILED",
                ]
                for c in report["against_cpu"]
            ],
        )


def _cells(row: Measurement) -> list[str]:
    ratio = f"{row.ratio:.0%}" if row.row.startswith("collect/") else f"{row.ratio:.1f}x"
    slow, fast, floor = (
        f"{s:#.3g}" for s in (row.plain_seconds, row.tuned_seconds, row.floor_seconds)
    )
    peaks = (f"{mb / 1000:.1f}" for mb in (row.plain_peak_mb, row.tuned_peak_mb))
    return [row.row, slow, fast, ratio, floor, *peaks, _errors(row.errors)]


def _errors(errors: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {error:.0e}" if error else f"{name} 0" for name, error in errors.items()
    )


def _table(columns: list[str], rows: list[list[str]]) -> None:
    print("\n" + tabulate(rows, columns, tablefmt="github", disable_numparse=True))
