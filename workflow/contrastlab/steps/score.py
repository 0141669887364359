"""Rule score."""

from pathlib import Path

from contrastlab.data.reader import read_parts
from contrastlab.evaluation.ranking import EPISODES_AT_ONCE, score_model
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.progress import log
from contrastlab.settings.jobs import RankingSpec
from contrastlab.steps.entry import run
from contrastlab.storage.scores import write_scores
from contrastlab.training.device import choose_device


def main(job: RankingSpec, model: Path, episodes: Path, out: Path) -> None:
    """Rank one model's predictions. On one CPU thread, so that a model always scores the same."""
    trained = load_model(model).to(choose_device("cpu", threads=1))
    parts = read_parts(episodes, EPISODES_AT_ONCE)
    write_scores(out, score_model(trained, parts, job.horizons, job.pool, job.forgive_duplicates))
    log.info("scored in pools of %d episodes", job.pool)


if __name__ == "__main__":
    run(main)
