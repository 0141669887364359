"""What each job is told: the settings that decide its result, and no others."""

from typing import Literal

from contrastlab.settings.schema import A3C, Game, Method, Network, Section, Training

Policy = Literal["a3c", "checkpoint", "random"]


class AgentJob(Section):
    game: str
    frame_skip: int
    a3c: A3C


class DataJob(Section):
    """One split of one data set."""

    dataset: str
    game: str
    rules: Game
    split: str
    episodes: int
    steps: int
    seed: int
    shard_size: int
    policy: Policy
    epsilon: float
    agent: str | None
    """The name of a trained agent, or the SHA-256 of a checkpoint."""
    earlier: tuple[str, ...]
    """The names of the splits whose starts this one must avoid."""

    @property
    def shards(self) -> list[range]:
        """The episodes that each collection job makes."""
        firsts = range(0, self.episodes, self.shard_size)
        return [range(first, min(first + self.shard_size, self.episodes)) for first in firsts]


class Contrast(Section):
    """The contrastive loss and the source of its negatives."""

    sampler: Literal["baseline", "time_aligned", "episodic"]
    beta: float | None
    margin: float
    sigma: float


class RunJob(Section):
    """A model to train, at any seed."""

    dataset: str
    data: str
    method: Method
    slots: int
    slot_size: int
    network: Network
    contrast: Contrast | None
    """None for the autoencoder."""
    training: Training

    @property
    def step(self) -> str:
        """The two kinds have a step each, so that editing one does not retrain the other."""
        return "train_cswm" if self.contrast else "train_autoencoder"


class ScoreJob(Section):
    data: str
    horizons: tuple[int, ...]
    pool: int
    forgive_duplicates: bool


class Row(Section):
    """A line of a table, less its figures."""

    dataset: str
    method: Method
    slots: int
    beta: float | None
    policy: Policy
    run: str


class TableJob(Section):
    rows: tuple[Row, ...]
    seeds: tuple[int, ...]
    preset: str
    changes: tuple[str, ...]
