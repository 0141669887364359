"""Rule tune."""

from pathlib import Path

from contrastlab.evaluation.tuning import choose
from contrastlab.progress import log
from contrastlab.settings.jobs import TuningSpec
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_json
from contrastlab.storage.scores import CHOICE


def main(job: TuningSpec, scores: list[Path], out: Path) -> None:
    """Choose a batch size and learning rate from the candidates' validation scores."""
    choice = choose(job, scores)
    log.info("chose batch size %(batch_size)d and learning rate %(learning_rate)g", choice)
    write_json(out, CHOICE, choice)


if __name__ == "__main__":
    run(main)
