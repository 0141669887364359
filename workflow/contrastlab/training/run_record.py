"""Records a run's hardware, package versions, time and memory in run.json."""

import platform
import time
from collections.abc import Collection
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel

import contrastlab
from contrastlab.config.machine import commit, peak_memory_mb
from contrastlab.jobs.stored_specs import stored_form
from contrastlab.storage.checkpoints import current_checkpoint
from contrastlab.storage.files import RUN, VALIDATION, write_csv, write_json, write_rows
from contrastlab.training.loop import History
from contrastlab.training.state import CurvePoint, TrainState

PACKAGES = ("torch", "numpy", "numba", "h5py", "pillow", "ale-py")


class RunRecord:
    """Make one when the work starts, and call `finish` when it ends."""

    def __init__(self, device: torch.device) -> None:
        checkpoint = current_checkpoint.get()
        self._began = time.monotonic() - (checkpoint.earlier_seconds if checkpoint else 0)
        self._metadata = {
            "resumed": checkpoint.resumed if checkpoint else 0,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            **describe_machine(device),
        }

    def finish(self) -> dict[str, Any]:
        seconds = round(time.monotonic() - self._began, 1)
        return {"seconds": seconds, "peak_memory_mb": peak_memory_mb(), **self._metadata}

    def write(
        self, folder: Path, spec: BaseModel, stages: dict[str, History], **facts: Any
    ) -> None:
        """Writes the curves and run.json."""
        write_curves(folder, stages.values())
        summaries = {
            name: {"steps": s.steps, "kept_epoch": s.kept_epochs[0], "epoch_losses": s.epoch_losses}
            for name, s in stages.items()
        }
        content = {"settings": stored_form(spec), **facts, **self.finish()}
        write_json(folder / "run.json", RUN, content | {"stages": summaries})


def write_curves(folder: Path, stages: Collection[History | TrainState]) -> None:
    """Writes loss.csv and, if a Watcher has scored the model, validation.csv."""
    write_csv(folder / "loss.csv", CurvePoint._fields, [p for one in stages for p in one.curve])
    if scores := [point for one in stages for point in one.validation]:
        write_rows(folder / "validation.csv", VALIDATION, CurvePoint._fields, scores)


def describe_machine(device: torch.device) -> dict[str, Any]:
    return {
        "device": device.type,
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu(),
        **(_gpu_options() if device.type == "cuda" else {}),
        "threads": torch.get_num_threads(),
        "versions": {
            "contrastlab": contrastlab.__version__,
            "commit": commit(),
            "python": platform.python_version(),
            **{package: _version(package) for package in PACKAGES},
        },
    }


def _gpu_options() -> dict[str, Any]:
    cudnn = torch.backends.cudnn
    return {"cuda": torch.version.cuda, "tf32": cudnn.allow_tf32, "cudnn_autotune": cudnn.benchmark}


def _version(package: str) -> str | None:
    """Returns None if the package is missing, as ale-py may be on a training-only machine."""
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
