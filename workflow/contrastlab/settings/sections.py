"""The sections of config.yaml. The values live there alone, so nothing here supplies one."""

from difflib import get_close_matches
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from contrastlab.settings.values import (
    MOST_VALUES,
    BatchSize,
    Count,
    GameName,
    Large,
    Name,
    Natural,
    Place,
    Positive,
    Seeds,
    Several,
    Share,
    Small,
    Span,
    Weight,
)

Method = Literal["cswm", "cswm_ta", "cswm_er", "cswm_many", "cswm_own", "srn", "world_model_ae"]
GridName = Literal["shapes", "cubes"]
Device = Literal["auto", "cpu", "cuda"]
Compute = Literal["auto", "patches", "dense"]
Precision = Literal["float32", "bfloat16"]

HORIZONS = (1, 5, 10)
GRID_OBJECTS = 5
SCREEN_ROWS = 250


def suggest(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = list(cls.model_fields)
        if isinstance(given, dict):
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggest(str(key), known)}")
        elif not isinstance(given, cls):
            raise ValueError(f"expected a mapping with keys among {', '.join(known)}")
        return given


class Slurm(Section):
    account: Name | None
    cpu_partition: Name | None
    gpu_partition: Name | None
    minutes: Count


class Game(Section):
    frame_skip: Small
    rows: Span
    warmup: Span
    discard: Literal["point_in_warmup", "life_lost", "nothing"]

    @field_validator("rows")
    @classmethod
    def _on_screen(cls, rows: tuple[int, int]) -> tuple[int, int]:
        if rows[1] > SCREEN_ROWS:
            raise ValueError(f"no screen has more than {SCREEN_ROWS} rows, and most have 210")
        return rows

    @field_validator("warmup")
    @classmethod
    def _fills_an_observation(cls, warmup: tuple[int, int]) -> tuple[int, int]:
        if warmup[0] < 2:
            raise ValueError("the first observation needs 2 steps of warm-up")
        return warmup


class SplitSizes(Section):
    """Episodes per split, in the order of collection."""

    train: Count
    validation: Count
    test: Count


class FullAtari(Section):
    episodes: SplitSizes
    steps: Count
    policy: Literal["a3c", "random"]
    checkpoints: dict[GameName, Place]
    epsilon: Share
    seed: Natural
    shard_size: Count
    games: dict[GameName, Game]
    other_games: Game


class A3C(Section):
    steps: Count
    workers: Small
    emulators: Small
    rollout: Large
    learning_rate: Positive
    discount: Share
    value_weight: Weight
    entropy_weight: Weight
    max_gradient_norm: Positive
    seed: Natural


class Network(Section):
    width: Large
    channels: Small


class CSWM(Section):
    slot_size: Small
    margin: Positive
    sigma: Positive
    beta: Share


class WorldModelAE(Section):
    code_size: Small


class SetRefiner(Section):
    summary_size: Small
    steps: Count
    rate: Positive
    momentum: Share


class Arithmetic(Section):
    compute: Compute
    precision: Precision

    @property
    def shares(self) -> bool:
        """Whether a CPU may compute repeated patches once. The loops that do so are in float32."""
        return self.compute != "dense" and self.precision == "float32"


EXACT = Arithmetic(compute="auto", precision="float32")
"""What every model is scored with."""


class Training(Section):
    epochs: Count
    batch_size: BatchSize
    learning_rate: Positive


Usual = TypeVar("Usual", bound=Section)


class Changes(Section):
    """What differs from another section."""

    def applied_to(self, usual: Usual) -> Usual:
        return usual.model_copy(update=self.model_dump(exclude_none=True))


class NetworkChanges(Changes):
    width: Large | None = None
    channels: Small | None = None


class TrainingChanges(Changes):
    epochs: Count | None = None
    batch_size: BatchSize | None = None
    learning_rate: Positive | None = None


class TrainAndTest(Section):
    train: Count
    test: Count


class GridModel(Section):
    network: NetworkChanges
    training: TrainingChanges


class Grids(Section):
    episodes: TrainAndTest
    steps: TrainAndTest
    slot_size: Small
    seed: Natural
    shapes: GridModel
    cubes: GridModel


class ShortAtari(Section):
    episodes: SplitSizes
    steps: Count
    warmup: dict[GameName, Count]
    seed: Natural
    network: NetworkChanges
    training: TrainingChanges


class Ranking(Section):
    pool: Count


class Table3(Section):
    methods: Several[Literal["cswm", "cswm_ta", "cswm_er", "world_model_ae"]]


class Tuning(Section):
    seeds: Seeds


class Table2(Section):
    slots: Several[Small]
    test_episodes: Count
    srn_seeds: Count
    batch_sizes: Several[BatchSize]
    learning_rates: Several[Positive]
    network: NetworkChanges
    training: TrainingChanges

    @model_validator(mode="after")
    def _few_candidates(self) -> Self:
        if len(self.batch_sizes) * len(self.learning_rates) > MOST_VALUES:
            raise ValueError(f"batch_sizes and learning_rates make more than {MOST_VALUES} pairs")
        return self


class Figures(Section):
    slots: Small


class Figure4(Section):
    betas: Several[Share]
    seeds: Count


class Figure5(Section):
    training: TrainingChanges


class Figure6(Section):
    negatives: Several[Large]
    learning_rates: Several[Positive]
    training: TrainingChanges
