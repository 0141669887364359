"""The sections of config.yaml. Default values are defined in that file, never here."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from contrastlab.config.values import (
    MAX_VALUES,
    BatchSize,
    Count,
    Fraction,
    GameName,
    Interval,
    LargeCount,
    Name,
    NonNegativeFloat,
    NonNegativeInt,
    Positive,
    Seeds,
    ShortList,
    SmallCount,
    Text,
    UserPath,
)

GridName = Literal["shapes", "cubes"]
ExtractorName = Literal["small", "medium", "large"]
Table3Method = Literal["cswm", "cswm_ta", "cswm_er", "world_model_ae"]
LeaderboardMethod = Literal[
    "cswm", "cswm_ta", "cswm_er", "lewm", "pldm", "inverse_dynamics", "cswm_nce"
]
Device = Literal["auto", "cpu", "cuda"]
Compute = Literal["auto", "patches", "dense"]
ProbeName = Literal["standardised", "benchmark", "whitened"]
Precision = Literal["float32", "tf32", "bfloat16"]

MAX_DATA_GB = 64
HORIZONS = (1, 5, 10)
"""The papers' own, which their data must be long enough for."""
GRID_OBJECTS = 5
SCREEN_ROWS = 250


def suggest(word: str, known: list[str]) -> str:
    close = get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


class UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key {key!r}; {suggest(key, known)}")
        self.key, self.known = key, known


class Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = cls.model_fields
        if isinstance(given, dict):
            for key in (key for key in given if key not in known):
                raise UnknownKey(str(key), list(known))
            # A key that is left empty keeps its default.
            return {
                key: value
                for key, value in given.items()
                if value is not None or known[key].is_required()
            }
        if not isinstance(given, cls):
            raise ValueError(f"expected a mapping with keys among {', '.join(known)}")
        return given


class Slurm(Section):
    account: Name | None
    cpu_partition: Name | None
    gpu_partition: Name | None
    minutes: Count
    gpu_type: Name | None
    gres: Text | None
    qos: Name | None
    gpu_qos: Name | None
    constraint: Text | None
    gpu_constraint: Text | None

    @model_validator(mode="after")
    def _asks_for_a_gpu_once(self) -> Self:
        if self.gres and self.gpu_type:
            raise ValueError(
                f"put the type into gres, as in gpu:{self.gpu_type}:1, and drop gpu_type"
            )
        return self

    def resources(self, gpu: bool) -> dict[str, str]:
        """Returns a job's resources, by the names that Snakemake's executor knows."""
        chosen = {"slurm_account": self.account, "slurm_partition": self.cpu_partition}
        chosen |= {"qos": self.qos, "constraint": self.constraint}
        if gpu:
            own = {"qos": self.gpu_qos, "constraint": self.gpu_constraint}
            chosen |= {key: value for key, value in own.items() if value}
            chosen |= {"slurm_partition": self.gpu_partition}
            chosen |= {"gres": self.gres, "gpu_model": self.gpu_type}
        return {key: value for key, value in chosen.items() if value}


class GameSettings(Section):
    frame_skip: SmallCount
    rows: Interval
    warmup: Interval
    discard: Literal["point_in_warmup", "life_lost", "nothing"]

    @field_validator("rows")
    @classmethod
    def _on_screen(cls, rows: tuple[int, int]) -> tuple[int, int]:
        if rows[1] > SCREEN_ROWS:
            raise ValueError(f"no screen has more than {SCREEN_ROWS} rows, and most have 210")
        return rows

    @field_validator("warmup")
    @classmethod
    def _check_min_warmup(cls, warmup: tuple[int, int]) -> tuple[int, int]:
        if warmup[0] < 2:
            raise ValueError("the first observation needs 2 steps of warm-up")
        return warmup


class SplitSizes(Section):
    """Episodes per split, in the order of collection."""

    train: Count
    validation: Count
    test: Count


class A3C(Section):
    steps: Count
    workers: SmallCount
    emulators: SmallCount
    rollout: LargeCount
    learning_rate: Positive
    discount: Fraction
    value_weight: NonNegativeFloat
    entropy_weight: NonNegativeFloat
    max_gradient_norm: Positive
    seed: NonNegativeInt


class Network(Section):
    width: LargeCount
    channels: SmallCount


class CSWMSettings(Section):
    slot_size: SmallCount
    margin: Positive
    sigma: Positive
    beta: Fraction


class WorldModelAE(Section):
    code_size: SmallCount


class SetRefiner(Section):
    summary_size: SmallCount
    steps: Count
    rate: Positive
    momentum: Fraction


class ComputeSettings(Section):
    compute: Compute
    precision: Precision

    @property
    def allows_fast_path(self) -> bool:
        """Whether a CPU may compute repeated patches once. The loops that do so are in float32."""
        return self.compute != "dense" and self.precision != "bfloat16"


DEFAULT_COMPUTE = ComputeSettings(compute="auto", precision="float32")
"""The compute settings used for all evaluation."""


class Training(Section):
    epochs: Count
    batch_size: BatchSize
    learning_rate: Positive


BaseSection = TypeVar("BaseSection", bound=Section)


class Overrides(Section):
    """Optional values that override those of another section."""

    def applied_to(self, base: BaseSection) -> BaseSection:
        return base.model_copy(update=self.model_dump(exclude_none=True))


class NetworkOverrides(Overrides):
    width: LargeCount | None = None
    channels: SmallCount | None = None


class TrainingOverrides(Overrides):
    epochs: Count | None = None
    batch_size: BatchSize | None = None
    learning_rate: Positive | None = None


class TrainAndTest(Section):
    train: Count
    test: Count


class ModelOverrides(Section):
    """What a data set or a table changes of `network` and `training`."""

    network: NetworkOverrides
    training: TrainingOverrides


class Grids(Section):
    episodes: TrainAndTest
    steps: TrainAndTest
    slot_size: SmallCount
    seed: NonNegativeInt
    shapes: ModelOverrides
    cubes: ModelOverrides


class ShortAtari(ModelOverrides):
    episodes: SplitSizes
    steps: Count
    warmup: dict[GameName, Count]
    seed: NonNegativeInt


class FullAtari(ModelOverrides):
    episodes: SplitSizes
    steps: Count
    policy: Literal["a3c", "published", "random"]
    checkpoints: dict[GameName, UserPath]
    epsilon: Fraction
    seed: NonNegativeInt
    shard_size: Count
    games: dict[GameName, GameSettings]
    other_games: GameSettings


class ThreeBodies(ModelOverrides):
    episodes: TrainAndTest
    gravity: Positive
    seed: NonNegativeInt


class NCELoss(Section):
    rollout: bool
    time_aligned_weight: NonNegativeFloat
    within_episode_weight: NonNegativeFloat
    distance_weight: NonNegativeFloat
    temperature: Positive


class NCEUpdates(Section):
    default: Count
    full_atari: Count


def _for_all_data(given: Any) -> Any:
    return (
        given
        if isinstance(given, dict | Section)
        else dict.fromkeys(NCEUpdates.model_fields, given)
    )


class NCESettings(Section):
    network: Network
    slot_size: SmallCount
    loss: NCELoss
    updates: Annotated[NCEUpdates, BeforeValidator(_for_all_data)]
    objects_factor: Annotated[float, Field(ge=1, le=100)]
    batch_episodes: BatchSize
    optimizer: Literal["adam", "soap"]
    learning_rate: Positive
    schedule: bool


class CentrePrediction(Section):
    updates: Count
    batch_size: BatchSize
    learning_rate: Positive
    levels: Annotated[int, Field(ge=0, le=256)]
    optimizer: Literal["adam", "soap"]


class Leaderboard(Section):
    methods: ShortList[LeaderboardMethod]


class Planning(Section):
    episodes: LargeCount
    seed: NonNegativeInt


class CrossEntropy(Section):
    episodes: LargeCount
    goal_steps: Count
    budget: Count
    horizon: SmallCount
    samples: Annotated[Count, Field(ge=2)]
    elites: Annotated[Count, Field(ge=2)]
    iterations: SmallCount

    @model_validator(mode="after")
    def _elites_are_few(self) -> Self:
        if self.elites >= self.samples:
            raise ValueError("elites must be fewer than samples")
        return self


class Ranking(Section):
    pool: Count
    horizons: Annotated[ShortList[SmallCount], AfterValidator(lambda steps: tuple(sorted(steps)))]


class Table3(Section):
    methods: ShortList[Table3Method]


class Tuning(Section):
    seeds: Seeds


class Table2(ModelOverrides):
    slots: ShortList[SmallCount]
    test_episodes: Count
    srn_seeds: Count
    batch_sizes: ShortList[BatchSize]
    learning_rates: ShortList[Positive]

    @model_validator(mode="after")
    def _check_candidate_count(self) -> Self:
        if len(self.batch_sizes) * len(self.learning_rates) > MAX_VALUES:
            raise ValueError(f"batch_sizes and learning_rates make more than {MAX_VALUES} pairs")
        return self


class Figures(Section):
    slots: SmallCount


class Figure4(Section):
    betas: ShortList[Fraction]
    seeds: Count


class Figure5(Section):
    training: TrainingOverrides


class Figure6(Section):
    negatives: ShortList[LargeCount]
    learning_rates: ShortList[Positive]
    training: TrainingOverrides
