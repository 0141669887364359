"""Rule probe_codes."""

from pathlib import Path

from contrastlab.evaluation.code_probes import probe_codes
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.settings.jobs import CodeProbeSpec
from contrastlab.steps.entry import run
from contrastlab.storage.scores import write_probe_scores
from contrastlab.training.device import choose_device


def main(job: CodeProbeSpec, model: Path, train: Path, test: Path, seed: int, out: Path) -> None:
    """Probe one world model's frozen codes for the true state."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    write_probe_scores(out, probe_codes(job, trained, train, test, seed))


if __name__ == "__main__":
    run(main)
