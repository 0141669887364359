"""The section `bvsdim` of config.yaml."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from contrastlab.config.games import labelled_games
from contrastlab.config.methods import encoder_method_name
from contrastlab.config.sections import Overrides, Section, suggest
from contrastlab.config.values import (
    Count,
    Fraction,
    GameName,
    LargeCount,
    NonNegativeFloat,
    NonNegativeInt,
    Positive,
    Seeds,
    ShortList,
    SmallCount,
)


def _labelled(game: str) -> str:
    if game not in labelled_games():
        raise ValueError(f"this game has no RAM labels; {suggest(game, list(labelled_games()))}")
    return game


def _larger_skip(frames: int) -> int:
    if frames % 4 or frames == 4:
        raise ValueError("must be a multiple of 4, and greater than 4")
    return frames


LabelledGames = ShortList[Annotated[GameName, AfterValidator(_labelled)]]
AtLeastThree = Annotated[LargeCount, Field(ge=3)]  # an anchor and the two frames mixed with it


class EarlyStoppingTraining(Section):
    epochs: Count
    batch_size: AtLeastThree
    learning_rate: Positive
    patience: Count


class EarlyStoppingOverrides(Overrides):
    epochs: Count | None = None
    batch_size: AtLeastThree | None = None
    learning_rate: Positive | None = None
    patience: Count | None = None


class CodeProbe(Section):
    training: EarlyStoppingTraining
    states: Count
    min_entropy: NonNegativeFloat


class FrameCounts(Section):
    pretraining: Count
    probing: Count


class FrameData(Section):
    steps: FrameCounts
    emulators: SmallCount
    min_frames: AtLeastThree
    min_entropy: NonNegativeFloat
    seed: NonNegativeInt


class EncoderNetwork(Section):
    channels: SmallCount


class Frameskip(Section):
    games: LabelledGames
    frames: Annotated[Count, AfterValidator(_larger_skip)]
    min_frames: AtLeastThree


class BVSDIMTable1(Section):
    training: EarlyStoppingOverrides
    probe: EarlyStoppingOverrides
    frameskip: Frameskip


class Ratios(Section):
    games: LabelledGames
    values: ShortList[Annotated[Fraction, Field(ge=0.5)]]


class BVSDIMSettings(Section):
    games: LabelledGames
    seeds: Seeds
    methods: ShortList[Annotated[str, AfterValidator(encoder_method_name)]]
    data: FrameData
    network: EncoderNetwork
    training: EarlyStoppingTraining
    probe: EarlyStoppingTraining
    supervised: EarlyStoppingOverrides
    table1: BVSDIMTable1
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
