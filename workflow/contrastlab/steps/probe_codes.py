"""Rule probe_codes."""

from pathlib import Path

from contrastlab.cswm.model_file import load_model
from contrastlab.probe_scores import write_probe_scores
from contrastlab.settings.jobs import CodeProbeJob
from contrastlab.steps.entry import run
from contrastlab.training.device import choose_device
from contrastlab.yardstick.code_probe import probe_codes


def main(job: CodeProbeJob, model: Path, train: Path, test: Path, seed: int, out: Path) -> None:
    """Probe one world model's frozen codes for the true state."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    write_probe_scores(out, probe_codes(job, trained, train, test, seed))


if __name__ == "__main__":
    run(main)
