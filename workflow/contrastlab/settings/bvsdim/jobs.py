"""What each job of the BVS-DIM paper is told."""

from typing import ClassVar, Literal

from contrastlab.config.bvsdim import Schedule
from contrastlab.config.custom import GymWorld, UserFile
from contrastlab.config.games import Variable
from contrastlab.config.methods import Recipe
from contrastlab.config.sections import Arithmetic, Section

Purpose = Literal["pretraining", "probing"]
DEFAULT_SKIP = 4


class FramesSpec(Section):
    step: ClassVar[str] = "collect_long"
    game: str
    frame_skip: int
    purpose: Purpose
    steps: int
    emulators: int
    seed: int


class GymFramesSpec(FramesSpec):
    step = "collect_gym_long"
    world: GymWorld


class ImportedFramesSpec(FramesSpec):
    """Its `steps` are 0, as nothing is known of the file or folder before it is read."""

    step = "import_frames"
    file: UserFile


class SplittingSpec(Section):
    """Which episodes of a collection go to which split, and which variables are probed."""

    data: str
    percents: dict[str, int]
    min_frames: int
    seed: int
    variables: tuple[Variable, ...]
    """Empty for pretraining, and for the user's data, of which the whole state is probed."""
    min_entropy: float | None


class EncoderSpec(Section):
    """An encoder to pretrain, at any seed."""

    division: str
    recipe: Recipe
    channels: int
    training: Schedule
    arithmetic: Arithmetic

    @property
    def variant(self) -> str:
        return self.recipe.views


class ProbeSpec(Section):
    division: str
    features: Literal["encoder", "random_cnn", "majority"]
    channels: int | None
    """Of the random CNN."""
    training: Schedule | None


class SupervisedSpec(Section):
    """An encoder for each variable, trained on its labels."""

    division: str
    channels: int
    training: Schedule
    arithmetic: Arithmetic


class ViewSampleSpec(Section):
    """Anchors and their views, for a figure."""

    game: str
    division: str
    recipes: dict[str, Recipe]


class Entry(Section):
    """One method on one game, less its scores."""

    game: str
    frame_skip: int
    method: str
    run: str
    """The folder in results/runs."""
    probe: str
    """The name of the scores, in the folder of a seed."""


class OutputJob(Section):
    """A table or figure."""

    name: str
    entries: tuple[Entry, ...]
    seeds: tuple[int, ...]
    papers_games: dict[int, tuple[str, ...]]
    """The games of the published table, at each frame skip."""
    preset: str
    changes: tuple[str, ...]

    @property
    def variant(self) -> str:
        return self.name
