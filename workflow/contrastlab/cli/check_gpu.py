"""contrastlab check-gpu: proves the GPU path on a card, and prints a block for a bug report."""

import json
from argparse import Namespace
from itertools import product
from pathlib import Path
from typing import Any, get_args

from contrastlab.benchmark.gpu_methods import TRAININGS, MethodCheck, check_method
from contrastlab.benchmark.measure import Agreement, agreement
from contrastlab.benchmark.work import BenchmarkRow, chosen_rows
from contrastlab.cli import bench
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Precision
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.training.device import choose_device
from contrastlab.training.gpus import installed_cards

CLEAR_GAIN = 1.2


def check_gpu(options: Namespace) -> None:
    loaded = bench.settings_of(options, device="cuda")
    settings = loaded.settings
    rows = [row for row in chosen_rows(options.only) if row.kind != "collect"]
    device = choose_device(settings.device, settings.threads, settings.gpu_use)
    log.info("training, resuming and scoring %d methods", len(TRAININGS))
    methods = [check_method(name, device, settings.precision) for name in TRAININGS]
    # A GPU's speed does not depend on the data's size, and collecting is slow.
    with bench.episode_files(loaded, rows, options.data, few=not options.data) as files:
        trained = [row for row in rows if row.kind != "probe"]
        steps = [_compared(row, settings, files) for row in trained]
        precisions = []
        for row, precision in product(trained[:1], get_args(Precision)):
            other = settings.model_copy(update={"precision": precision})
            try:
                precisions.append(steps[0] if other == settings else _compared(row, other, files))
            except RuntimeError as error:  # as on an older card
                log.warning("%s does not work here: %s", precision, error)
        report = bench.measured(loaded, rows, files, options.repeats)
    report |= {
        "cards": [", ".join(card) for card in installed_cards()],
        "methods": [check._asdict() for check in methods],
        "against_cpu": [check._asdict() for check in steps],
        "precisions": [check._asdict() for check in precisions],
        "advice": advice(precisions),
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    failed = [str(check[0]) for check in methods if not check.passed]
    if failed := failed + [str(check[0]) for check in steps if not check.passed]:
        raise ContrastlabError(f"the check failed for {', '.join(failed)}")


def _compared(row: BenchmarkRow, settings: Settings, files: dict[str, Path]) -> Agreement:
    log.info("comparing %s in %s with the CPU", row.name, settings.precision)
    device = choose_device(settings.device, settings.threads, settings.gpu_use)  # sets TF32
    return agreement(row, settings, files[row.data], device)


def advice(precisions: list[Agreement]) -> str:
    """Names the fastest precision that passed, if it is clearly faster than the first, float32."""
    best = min((one for one in precisions if one.passed), key=lambda one: one.seconds, default=None)
    if best is None:
        return "No precision can be recommended."
    if (gain := precisions[0].seconds / best.seconds) < CLEAR_GAIN and precisions[0].passed:
        return "Use precision=float32, the default."
    return (
        f"Use precision={best.precision}, which is {gain:.1f} times as fast as float32. "
        "Its runs do not count as at the papers' settings."
    )


def _as_text(report: dict[str, Any]) -> str:
    facts = {key: report[key] for key in ("cuda", "tf32", "cudnn_autotune") if key in report}
    facts |= report["versions"]
    methods = bench.table(
        ["Method", "Error against the CPU", "After resuming", "Waits in a step", "Check"],
        [_method_cells(MethodCheck(**check)) for check in report["methods"]],
    )
    steps = bench.table(
        ["Row", "Precision", "Step (s)", "Error against the CPU", "Waits in a step", "Check"],
        [_step_cells(Agreement(**one)) for one in report["against_cpu"] + report["precisions"]],
    )
    header = [*report["cards"], ", ".join(f"{name} {value}" for name, value in facts.items())]
    body = "\n\n".join(["\n".join(header), methods, steps, report["advice"], bench.as_text(report)])
    return f"For a bug report, paste this block:\n\n```text\n{body}\n```"


def _method_cells(check: MethodCheck) -> list[str]:
    errors = (
        "" if error is None else f"{error:.0e}" for error in (check.against_cpu, check.resumed)
    )
    waits = "" if check.waits is None else str(check.waits)
    return [check.method, *errors, waits, _verdict(check._asdict())]


def _step_cells(check: Agreement) -> list[str]:
    found = [f"{check.seconds:#.3g}", bench.error_text(check.errors)]
    waits = "yes" if check.waits else "no"
    return [check.row, check.precision, *found, waits, _verdict(check._asdict())]


def _verdict(check: dict[str, Any]) -> str:
    return "passed" if check["passed"] else f"FAILED {check.get('error') or ''}"
