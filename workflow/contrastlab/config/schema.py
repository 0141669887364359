"""The whole of config.yaml, and the checks that span its sections."""

import re
from operator import attrgetter
from typing import Annotated, Self, get_args

from pydantic import Field, model_validator

from contrastlab.config import sections
from contrastlab.config.bvsdim import BVSDIMSettings, CodeProbe
from contrastlab.config.datasets import BUILT_IN, CustomDataset
from contrastlab.config.experiments import Experiment, Label
from contrastlab.config.games import emulated_games, labelled_games
from contrastlab.config.machine import GpuUse
from contrastlab.config.sections import HORIZONS, Device, GridName, Section, suggest
from contrastlab.config.values import (
    GameName,
    Name,
    NonNegativeInt,
    Positive,
    Seeds,
    ShortList,
    SmallCount,
    Text,
    UserPath,
)


class Settings(Section):
    preset: Name
    seeds: Seeds
    slots: ShortList[SmallCount]
    games: ShortList[GameName]
    methods: ShortList[Text] | None
    device: Device
    threads: SmallCount
    jobs_per_gpu: SmallCount
    cudnn_autotune: bool
    checkpoint_minutes: Positive
    scratch: UserPath | None
    pictures: bool
    style: ShortList[Text] | None
    agents_url: Text
    validation_checks: Annotated[NonNegativeInt, Field(le=1000)]
    tensorboard: bool
    slurm: sections.Slurm
    compute: sections.Compute
    precision: sections.Precision
    table3: sections.Table3
    grids: sections.Grids
    short_atari: sections.ShortAtari
    full_atari: sections.FullAtari
    three_bodies: sections.ThreeBodies
    a3c: sections.A3C
    network: sections.Network
    cswm: sections.CSWMSettings
    cswm_nce: sections.NCESettings
    centre_prediction: sections.CentrePrediction
    world_model_ae: sections.WorldModelAE
    set_refiner: sections.SetRefiner
    training: sections.Training
    ranking: sections.Ranking
    planning: sections.Planning
    cem: sections.CrossEntropy
    leaderboard: sections.Leaderboard
    tuning: sections.Tuning
    table2: sections.Table2
    figures: sections.Figures
    figure4: sections.Figure4
    figure5: sections.Figure5
    figure6: sections.Figure6
    bvsdim: BVSDIMSettings
    probes: CodeProbe
    datasets: dict[Label, CustomDataset]
    experiments: dict[Label, Experiment]

    @property
    def entries(self) -> dict[str, CustomDataset]:
        """The data sets that are not the papers'."""
        return BUILT_IN | self.datasets

    @property
    def arithmetic(self) -> sections.ComputeSettings:
        return sections.ComputeSettings(compute=self.compute, precision=self.precision)

    @property
    def gpu_use(self) -> GpuUse:
        return GpuUse(self.precision == "tf32", self.cudnn_autotune, jobs=self.jobs_per_gpu)

    @model_validator(mode="after")
    def _check_patches_supported(self) -> Self:
        if self.compute == "patches" and (self.device == "cuda" or self.precision == "bfloat16"):
            raise ValueError("compute=patches runs on a CPU, in float32: use compute=auto")
        return self

    @model_validator(mode="after")
    def _games_are_known(self) -> Self:
        atari = list(self.full_atari.games)
        emulated = emulated_games() or atari  # a machine that only trains may lack the emulator
        everything = dict.fromkeys([*get_args(GridName), *atari, *labelled_games()])
        named = {
            "games": (list(self.games), list(everything)),
            "full_atari.games": (atari, emulated),
            "full_atari.checkpoints": (list(self.full_atari.checkpoints), emulated),
            "short_atari.warmup": (list(self.short_atari.warmup), emulated),
        }
        for key, (games, known) in named.items():
            for game in games:
                if game not in known:
                    raise ValueError(f"{key}: unknown game {game!r}; {suggest(game, known)}")
        for game, path in self.full_atari.checkpoints.items():
            if game in self.games and not path.is_file():
                raise ValueError(f"full_atari.checkpoints.{game}: there is no file {path}")
        for name in self.datasets:
            if re.sub("_(full|immovable)$", "", name) in (*get_args(GridName), *emulated):
                raise ValueError(f"datasets: {name} is a built-in name: choose another")
        return self

    @model_validator(mode="after")
    def _sizes_suffice(self) -> Self:
        longest, negatives = (
            (max(HORIZONS), "the papers' longest horizon"),
            (2, "to draw negatives"),
        )
        ranked = (2, "to have something to rank")
        minimums = {
            "full_atari.steps": longest,
            "short_atari.steps": longest,
            "grids.steps.test": longest,
            "full_atari.episodes.train": negatives,
            "short_atari.episodes.train": negatives,
            "grids.episodes.train": negatives,
            "grids.steps.train": negatives,
            "three_bodies.episodes.train": negatives,
            "three_bodies.episodes.test": ranked,
            "grids.episodes.test": ranked,
            "ranking.pool": ranked,
            "grids.slot_size": (2, "because Figures 2 and 7 plot two dimensions"),
        }
        for key, (floor, reason) in minimums.items():
            if (value := attrgetter(key)(self)) < floor:
                raise ValueError(f"{key} is {value}, and must be at least {floor}, {reason}")
        return self
