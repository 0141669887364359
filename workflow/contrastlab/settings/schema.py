"""The shape of config.yaml. The values live there alone, so nothing here has a default."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from contrastlab.settings.values import (
    Count,
    GameName,
    Natural,
    Positive,
    Seeds,
    Several,
    Share,
    Span,
    Weight,
)

Method = Literal["cswm", "cswm_ta", "cswm_er", "world_model_ae"]
Device = Literal["auto", "cpu", "cuda"]
Compute = Literal["auto", "patches", "dense"]

HORIZONS = (1, 5, 10)
SCREEN_ROWS = 210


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


class Game(Section):
    frame_skip: Count
    rows: Span
    warmup: Span
    discard: Literal["point_in_warmup", "life_lost"]

    @field_validator("rows")
    @classmethod
    def _on_screen(cls, rows: tuple[int, int]) -> tuple[int, int]:
        if rows[1] > SCREEN_ROWS:
            raise ValueError(f"the screen has {SCREEN_ROWS} rows")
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
    checkpoints: dict[GameName, Path]
    epsilon: Share
    seed: Natural
    shard_size: Count
    games: dict[GameName, Game]


class A3C(Section):
    steps: Count
    workers: Count
    emulators: Count
    rollout: Count
    learning_rate: Positive
    discount: Share
    value_weight: Weight
    entropy_weight: Weight
    max_gradient_norm: Positive
    seed: Natural


class Network(Section):
    width: Count
    channels: Count


class CSWM(Section):
    slot_size: Count
    margin: Positive
    sigma: Positive
    beta: Share


class WorldModelAE(Section):
    code_size: Count


class Training(Section):
    epochs: Count
    batch_size: Count
    learning_rate: Positive
    compute: Compute


class Ranking(Section):
    pool: Count


class Table3(Section):
    methods: Several[Method]


class Settings(Section):
    preset: str
    seeds: Seeds
    slots: Several[Count]
    games: Several[GameName]
    device: Device
    threads: Count
    table3: Table3
    full_atari: FullAtari
    a3c: A3C
    network: Network
    cswm: CSWM
    world_model_ae: WorldModelAE
    training: Training
    ranking: Ranking

    @model_validator(mode="after")
    def _games_are_known(self) -> Self:
        known = list(self.full_atari.games)
        named = {"games": self.games, "full_atari.checkpoints": self.full_atari.checkpoints}
        for key, games in named.items():
            for game in games:
                if game not in known:
                    raise ValueError(f"{key}: unknown game {game!r}; {suggest(game, known)}")
        for game, path in self.full_atari.checkpoints.items():
            if game in self.games and not path.expanduser().is_file():
                raise ValueError(f"full_atari.checkpoints.{game}: there is no file {path}")
        return self

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        data, pool = self.full_atari, self.ranking.pool
        at_least = {
            "full_atari.steps": (data.steps, max(HORIZONS), "the longest prediction"),
            "full_atari.episodes.train": (data.episodes.train, 2, "to draw negatives"),
            "training.batch_size": (self.training.batch_size, 2, "to draw negatives"),
            "ranking.pool": (pool, 2, "to have something to rank"),
        }
        for key, (value, floor, reason) in at_least.items():
            if value < floor:
                raise ValueError(f"{key} is {value}, and must be at least {floor}, {reason}")
        if data.episodes.test % pool:
            raise ValueError(
                f"full_atari.episodes.test ({data.episodes.test}) must be a multiple of "
                f"ranking.pool ({pool})"
            )
        return self
