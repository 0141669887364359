"""What each job is told: the settings that decide its result, and no others."""

from typing import ClassVar, Literal, Self

from pydantic import Field

from contrastlab.config.bvsdim import CodeProbe
from contrastlab.config.custom import CustomFunction, GymWorld, UserFile
from contrastlab.config.games import Variable
from contrastlab.config.sections import (
    A3C,
    Arithmetic,
    Game,
    GridName,
    Method,
    Network,
    Section,
    SetRefiner,
    Training,
)

Policy = Literal["a3c", "checkpoint", "random"]
SamplerName = Literal["baseline", "time_aligned", "episodic", "many", "own"]
ExtractorName = Literal["small", "medium", "large"]


class AgentSpec(Section):
    game: str
    frame_skip: int
    a3c: A3C


class SplitSpec(Section):
    """One split of one data set."""

    step: ClassVar[str]
    dataset: str
    split: str
    episodes: int
    steps: int
    seed: int


class GridSpec(SplitSpec):
    step = "collect_grid"
    world: GridName
    immovable: bool


class ShortAtariSpec(SplitSpec):
    step = "collect_short"
    game: str
    rules: Game
    """Its warm-up has one length, and ends in a no-op."""


class FullAtariSpec(SplitSpec):
    step = "collect"
    game: str
    rules: Game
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


class GymSpec(SplitSpec):
    step = "collect_gym"
    world: GymWorld
    warmup: tuple[int, int]


class ImportSpec(SplitSpec):
    """Its `episodes` are 0, as nothing is known of the file before it is read."""

    step = "import_episodes"
    file: UserFile
    shared: bool
    """Whether the file holds both splits."""
    fewest: int


class Contrast(Section):
    """The contrastive loss and the source of its negatives."""

    sampler: SamplerName
    beta: float | None
    negatives: int | None
    own: CustomFunction | None = Field(default=None, exclude_if=lambda own: own is None)
    margin: float
    sigma: float


class WorldModelSpec(Section):
    """A model to train, at any seed."""

    dataset: str
    data: str
    method: Method
    extractor: ExtractorName
    slots: int
    slot_size: int
    network: Network
    refiner: SetRefiner | None
    contrast: Contrast | None
    """None for the autoencoder."""
    training: Training
    arithmetic: Arithmetic

    def at(self, batch_size: int, learning_rate: float) -> Self:
        changes = {"batch_size": batch_size, "learning_rate": learning_rate}
        return self.model_copy(update={"training": self.training.model_copy(update=changes)})

    @property
    def variant(self) -> str | None:
        return self.contrast.sampler if self.contrast else None

    @property
    def step(self) -> str:
        """The two kinds have a step each, so that editing one does not retrain the other."""
        return "train_cswm" if self.contrast else "train_autoencoder"


class RankingSpec(Section):
    data: str
    horizons: tuple[int, ...]
    pool: int
    forgive_duplicates: bool


class Candidate(Section):
    batch_size: int
    learning_rate: float
    run: str


class TuningSpec(Section):
    """A choice among runs, by their scores on validation episodes."""

    candidates: tuple[Candidate, ...]
    scoring: str
    seeds: tuple[int, ...]


class ArraysSpec(Section):
    """Arrays for a figure, from a trained model and test episodes."""

    data: str
    decoder: str | None


class CodeProbeSpec(Section):
    """Linear probes of the true state, on a model's frozen codes."""

    train: str
    test: str
    variables: tuple[Variable, ...]
    settings: CodeProbe


class DecoderSpec(Section):
    training: Training
    arithmetic: Arithmetic


class Row(Section):
    """A line of a table or a point of a figure, less its scores."""

    dataset: str
    method: Method
    slots: int
    beta: float | None
    negatives: int | None
    policy: Policy | None
    run: str | None
    """None until the row's `tuning` has chosen."""
    tuning: str | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    scoring: str
    probing: str | None = None
    seeds: tuple[int, ...]


class ReportJob(Section):
    """A table or figure."""

    name: str
    rows: tuple[Row, ...]
    preset: str
    changes: tuple[str, ...]

    @property
    def variant(self) -> str:
        return self.name
