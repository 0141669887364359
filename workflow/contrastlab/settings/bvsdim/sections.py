"""The section `bvsdim` of config.yaml."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from contrastlab.settings.bvsdim.methods import method_name
from contrastlab.settings.labels import labelled_games
from contrastlab.settings.sections import Changes, Section, suggest
from contrastlab.settings.values import (
    Count,
    GameName,
    Large,
    Natural,
    Positive,
    Seeds,
    Several,
    Share,
    Small,
    Weight,
)


def _labelled(game: str) -> str:
    if game not in labelled_games():
        raise ValueError(f"this game has no RAM labels; {suggest(game, list(labelled_games()))}")
    return game


def _larger_skip(frames: int) -> int:
    if frames % 4 or frames == 4:
        raise ValueError("must be a multiple of 4, and above the usual 4")
    return frames


Games = Several[Annotated[GameName, AfterValidator(_labelled)]]
Three = Annotated[Large, Field(ge=3)]  # an anchor, and two others or two neighbours


class Schedule(Section):
    epochs: Count
    batch_size: Three
    learning_rate: Positive
    patience: Count


class ScheduleChanges(Changes):
    epochs: Count | None = None
    batch_size: Three | None = None
    learning_rate: Positive | None = None
    patience: Count | None = None


class CodeProbe(Section):
    training: Schedule
    states: Count
    min_entropy: Weight


class Steps(Section):
    pretraining: Count
    probing: Count


class Data(Section):
    steps: Steps
    emulators: Small
    min_frames: Three
    min_entropy: Weight
    seed: Natural


class Network(Section):
    channels: Small


class Frameskip(Section):
    games: Games
    frames: Annotated[Count, AfterValidator(_larger_skip)]
    min_frames: Three


class Table1(Section):
    training: ScheduleChanges
    probe: ScheduleChanges
    frameskip: Frameskip


class Ratios(Section):
    games: Games
    values: Several[Annotated[Share, Field(ge=0.5)]]


class BVSDIM(Section):
    games: Games
    seeds: Seeds
    methods: Several[Annotated[str, AfterValidator(method_name)]]
    data: Data
    network: Network
    training: Schedule
    probe: Schedule
    supervised: ScheduleChanges
    table1: Table1
    ratios: Ratios

    @model_validator(mode="after")
    def _an_episode_can_be_long_enough(self) -> Self:
        each = min(self.data.steps.pretraining, self.data.steps.probing) // self.data.emulators
        if each < self.data.min_frames:
            raise ValueError(
                f"each emulator would play {each} steps, fewer than data.min_frames "
                f"({self.data.min_frames}): raise data.steps or lower data.emulators"
            )
        return self
