"""Checks a device's training steps against the CPU's."""

from pathlib import Path
from typing import NamedTuple

from contrastlab.bench import worker
from contrastlab.bench.measure import errors
from contrastlab.bench.rows import Row
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Device
from contrastlab.isolated import fresh_process

# Several times what rounding gives on a CPU. They have not been tried against a GPU.
LIMITS = {
    "float32": {"loss": 1e-4, "gradient": 2e-2},
    "bfloat16": {"loss": 2e-2, "gradient": 0.3},
}


class Agreement(NamedTuple):
    row: str
    errors: dict[str, float]
    waits: bool
    """For the device, inside a step."""
    passed: bool


def agreement(row: Row, settings: Settings, episodes: Path, device: Device) -> Agreement:
    """One step from the same weights on the same batch. The CPU's is always in float32."""
    exact = settings.model_copy(update={"precision": "float32"})
    with fresh_process() as cpu, fresh_process() as other:
        cpu.submit(worker.start, row, exact, episodes, True, "cpu").result()
        other.submit(worker.start, row, settings, episodes, True, device).result()
        cpu.submit(worker.take_weights, other.submit(worker.warm_up).result()).result()
        for side in (cpu, other):
            side.submit(worker.seconds_of_run, 0).result()
        found = errors(*(side.submit(worker.results).result() for side in (cpu, other)))
        waits = device == "cuda" and other.submit(worker.waits_for_gpu).result()
    close = all(error <= LIMITS[settings.precision][name] for name, error in found.items())
    return Agreement(row.name, found, waits, close and not waits)
