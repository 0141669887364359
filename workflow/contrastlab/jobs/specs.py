"""A spec holds the settings that decide a job's result, and no others.

A result is named by its spec, in the form of stored_specs.py. A new field needs a default that
keeps the earlier behaviour.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from contrastlab.config.bvsdim import CodeProbe, EarlyStoppingTraining
from contrastlab.config.custom import CustomFunction, GymSource, UserFile
from contrastlab.config.datasets import Reading
from contrastlab.config.games import Variable
from contrastlab.config.methods import Method
from contrastlab.config.sections import (
    A3C,
    HORIZONS,
    ComputeSettings,
    CrossEntropy,
    ExtractorName,
    GameSettings,
    GridName,
    Section,
    Training,
)

Policy = Literal["a3c", "checkpoint", "random"]
FrameSize = tuple[int, int] | Literal["native"] | None
"""None is as the papers' methods take them: 50x50, or grey at 210x160."""


def _optional(default: Any = None) -> Any:
    """Returns a field that is left out of the episodes' `about` while it has its default."""
    return Field(default=default, exclude_if=lambda value: value == default)


class WatchSpec(Section):
    """How a training is watched. It is no part of the run's name."""

    tensorboard: bool
    checks: int = 0
    episodes: int = 0
    forgive_duplicates: bool = False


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


class ThreeBodiesSpec(SplitSpec):
    step = "collect_bodies"
    gravity: float


class ShortAtariSpec(SplitSpec):
    step = "collect_short"
    game: str
    rules: GameSettings
    """The game's settings. Here the warm-up has a fixed length, and ends with a no-op."""


class FullAtariSpec(SplitSpec):
    step = "collect"
    game: str
    rules: GameSettings
    shard_size: int
    policy: Policy
    epsilon: float
    agent: str | None
    """The name of a trained agent, or the SHA-256 of a checkpoint."""
    earlier: tuple[str, ...]
    """The names of earlier splits, whose start states this one must not repeat."""

    @property
    def shards(self) -> list[range]:
        """The episodes that each collection job makes."""
        firsts = range(0, self.episodes, self.shard_size)
        return [range(first, min(first + self.shard_size, self.episodes)) for first in firsts]


class GymSpec(SplitSpec):
    step = "collect_gym"
    world: GymSource
    warmup: tuple[int, int]
    size: FrameSize = _optional()


class ImportSpec(SplitSpec):
    """A split imported from a file. `episodes` is 0, as the count is unknown until it is read."""

    step = "import_episodes"
    file: UserFile
    shared: bool
    """Whether the file holds both splits."""
    fewest: int
    reading: Reading = _optional(Reading())
    own_split: bool = _optional(False)
    """Whether the file may hold a split. Results from before those were honoured do not have it."""
    other: UserFile | None = _optional()
    """The other split's file, which must be read alike. It is no part of the name."""
    size: FrameSize = _optional()
    horizon: int = _optional(max(HORIZONS))
    """The fewest actions that an episode needs. It is no part of the name either."""


class RunSpec(Section):
    """What a method is given as `spec`: the settings of a model to train, at any seed.

    `spec.training` has `epochs`, `batch_size` and `learning_rate`. `spec.channels` is the setting
    of that name, and `spec.arithmetic` is for `Decoder`. The rest is internal.
    """

    dataset: str
    data: str
    """The name of its training episodes or, for an encoder, of their splits."""
    method: Method
    training: Training | EarlyStoppingTraining
    arithmetic: ComputeSettings
    channels: int

    # For world models.
    width: int = 0
    slots: int = 0
    slot_size: int = 0
    objects: int = 0
    extractor: ExtractorName = "medium"

    @property
    def slots_shown(self) -> int:
        return 1 if self.method.built_in.one_slot else self.slots

    def with_hyperparameters(self, batch_size: int, learning_rate: float) -> Self:
        changes = {"batch_size": batch_size, "learning_rate": learning_rate}
        return self.model_copy(update={"training": self.training.model_copy(update=changes)})


class RankingSpec(Section):
    data: str
    horizons: tuple[int, ...]
    pool: int
    forgive_duplicates: bool


class PlanningSpec(Section):
    world: GridName
    immovable: bool
    horizons: tuple[int, ...]
    episodes: int
    seed: int


class GoalSpec(Section):
    """Planning by the cross-entropy method. Without a `world`, building it is refused."""

    dataset: str
    settings: CrossEntropy
    seed: int
    world: GymSource | None = None
    warmup: tuple[int, int] = (0, 0)
    size: FrameSize = None
    radius: float | None = None
    success: CustomFunction | None = None


class Candidate(Section):
    batch_size: int
    learning_rate: float
    run: str


class TuningSpec(Section):
    """A hyperparameter search: candidate runs, compared on validation episodes."""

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
    """If empty, each number of the state is one."""
    settings: CodeProbe
    fewest: int | None = None
    """If set, copies of training episodes are left out, and so many must remain."""


class MeasureSpec(Section):
    """A score that is one function: a key of config/scores.py, or the user's."""

    score: str | CustomFunction
    train: str
    test: str
    fewest: int | None = None
    """If set, copies of training episodes are left out, and so many must remain."""


class DecoderSpec(Section):
    training: Training
    arithmetic: ComputeSettings


Purpose = Literal["pretraining", "probing"]
DEFAULT_FRAME_SKIP = 4


class FramesSpec(Section):
    step: ClassVar[str] = "collect_long"
    game: str
    frame_skip: int
    purpose: Purpose
    steps: int
    emulators: int
    seed: int
    size: FrameSize = _optional()


class GymFramesSpec(FramesSpec):
    step = "collect_gym_long"
    world: GymSource


class ImportedFramesSpec(FramesSpec):
    """Frames imported from a file or folder. `steps` is 0, as it is unknown until they are read."""

    step = "import_frames"
    file: UserFile
    reading: Reading = _optional(Reading())
    own_split: bool = _optional(False)
    test: UserFile | None = _optional()
    """The frames that probes are tested on, if they are in a file of their own."""


class SplittingSpec(Section):
    """Which episodes of a collection go to which split, and which variables are probed."""

    data: str
    percents: dict[str, int]
    min_frames: int
    seed: int
    variables: tuple[Variable, ...]
    """Empty for pretraining, and for custom data, where every state variable is probed."""
    min_entropy: float | None


class ProbeSpec(Section):
    splits: str
    features: Literal["encoder", "random_cnn", "majority", "frozen"]
    channels: int | None
    """The random CNN's channels. None for other features."""
    training: EarlyStoppingTraining | None
    frozen: CustomFunction | None = None
    """The function that returns an encoder from elsewhere."""
    file: UserFile | None = None
    """The weights that are passed to that function."""
    standardised: bool = False
    """The benchmark's probe takes the features as they are."""
    whitened: bool = False


class SupervisedSpec(Section):
    """An encoder for each variable, trained on its labels."""

    splits: str
    channels: int
    training: EarlyStoppingTraining
    arithmetic: ComputeSettings


class ViewSampleSpec(Section):
    """Anchors and their views, for a figure."""

    game: str
    splits: str
    methods: Sequence[str]
