"""Rule train_agent."""

from functools import partial
from pathlib import Path

import torch

from contrastlab.files import RUN, write_csv, write_json
from contrastlab.settings.jobs import AgentJob
from contrastlab.steps.entry import run
from contrastlab.training.record import Record
from contrastlab.training.weights import save_weights
from contrastlab.worlds.a3c import Outcome, train_agent
from contrastlab.worlds.agent import AGENT
from contrastlab.worlds.atari import Atari


def main(job: AgentJob, agent: Path, curve: Path, record: Path) -> None:
    """Train the A3C agent that plays one game's warm-up."""
    torch.set_num_threads(1)  # per worker
    facts = Record(torch.device("cpu"))
    trained, outcomes = train_agent(partial(Atari, job.game, job.frame_skip), job.a3c)
    write_csv(curve, Outcome._fields, outcomes)
    write_json(record, RUN, {"settings": job.model_dump(mode="json"), **facts.finish()})
    save_weights(agent, AGENT, trained)


if __name__ == "__main__":
    run(main)
