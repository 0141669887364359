"""Rule train_agent."""

from functools import partial
from pathlib import Path

import torch

from contrastlab.data.atari.a3c import GameScore, train_agent
from contrastlab.data.atari.agent import AGENT
from contrastlab.data.atari.emulator import Atari
from contrastlab.settings.jobs import AgentSpec
from contrastlab.steps.entry import run
from contrastlab.storage.files import RUN, write_csv, write_json
from contrastlab.storage.run_record import RunRecord
from contrastlab.storage.weights import save_weights


def main(job: AgentSpec, agent: Path, curve: Path, record: Path) -> None:
    """Train the A3C agent that plays one game's warm-up."""
    torch.set_num_threads(1)  # per worker
    facts = RunRecord(torch.device("cpu"))
    trained, outcomes = train_agent(partial(Atari, job.game, job.frame_skip), job.a3c)
    write_csv(curve, GameScore._fields, outcomes)
    write_json(record, RUN, {"settings": job.model_dump(mode="json"), **facts.finish()})
    save_weights(agent, AGENT, trained)


if __name__ == "__main__":
    run(main)
