"""contrastlab check-gpu: proves the GPU path on a card, and prints a block for a bug report."""

import json
from argparse import Namespace
from typing import Any

from contrastlab.benchmark.gpu_methods import TRAININGS, MethodCheck, check_method
from contrastlab.benchmark.measure import agreement
from contrastlab.benchmark.work import chosen_rows
from contrastlab.cli import bench
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.training.device import choose_device
from contrastlab.training.gpus import installed_cards


def check_gpu(options: Namespace) -> None:
    loaded = bench.settings_of(options, device="cuda")
    settings = loaded.settings
    rows = [row for row in chosen_rows(options.only) if row.kind != "collect"]
    device = choose_device(settings.device, settings.threads, settings.gpu_use)
    log.info("training, resuming and scoring %d methods", len(TRAININGS))
    methods = [check_method(name, device, settings.precision) for name in TRAININGS]
    # A GPU's speed does not depend on the data's size, and collecting is slow.
    with bench.episode_files(loaded, rows, options.data, few=not options.data) as files:
        steps = []
        for row in (row for row in rows if row.kind != "probe"):
            log.info("comparing %s with the CPU", row.name)
            steps.append(agreement(row, settings, files[row.data], device))
        report = bench.measured(loaded, rows, files, options.repeats)
    report |= {
        "cards": [", ".join(card) for card in installed_cards()],
        "methods": [check._asdict() for check in methods],
        "against_cpu": [check._asdict() for check in steps],
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    failed = [str(check[0]) for check in methods if not check.passed]
    if failed := failed + [str(check[0]) for check in steps if not check.passed]:
        raise ContrastlabError(f"the check failed for {', '.join(failed)}")


def _as_text(report: dict[str, Any]) -> str:
    facts = {key: report[key] for key in ("cuda", "tf32", "cudnn_autotune") if key in report}
    facts |= report["versions"]
    methods = bench.table(
        ["Method", "Error against the CPU", "After resuming", "Waits in a step", "Check"],
        [_method_cells(MethodCheck(**check)) for check in report["methods"]],
    )
    steps = bench.table(
        ["Row", "Error against the CPU", "Waits in a step", "Check"],
        [
            [c["row"], bench.error_text(c["errors"]), "yes" if c["waits"] else "no", _verdict(c)]
            for c in report["against_cpu"]
        ],
    )
    header = [*report["cards"], ", ".join(f"{name} {value}" for name, value in facts.items())]
    body = "\n\n".join(["\n".join(header), methods, steps, bench.as_text(report)])
    return f"For a bug report, paste this block:\n\n```text\n{body}\n```"


def _method_cells(check: MethodCheck) -> list[str]:
    errors = (
        "" if error is None else f"{error:.0e}" for error in (check.against_cpu, check.resumed)
    )
    waits = "" if check.waits is None else str(check.waits)
    return [check.method, *errors, waits, _verdict(check._asdict())]


def _verdict(check: dict[str, Any]) -> str:
    return "passed" if check["passed"] else f"FAILED {check.get('error') or ''}"
