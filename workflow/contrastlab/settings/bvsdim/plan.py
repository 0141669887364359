"""Names the collections, encoders and probes that the BVS-DIM paper's outputs ask for."""

from copy import copy
from typing import Any, Self

from contrastlab.config.bvsdim import Schedule
from contrastlab.config.custom import GymWorld, UserFile
from contrastlab.config.games import emulated_games, labelled_games, unknown_data, whole_ram
from contrastlab.config.methods import BASELINES, Recipe, recipe
from contrastlab.config.schema import Settings
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.settings.bvsdim.jobs import (
    DEFAULT_SKIP,
    EncoderSpec,
    Entry,
    FramesSpec,
    GymFramesSpec,
    ImportedFramesSpec,
    ProbeSpec,
    Purpose,
    SplittingSpec,
    SupervisedSpec,
    ViewSampleSpec,
)
from contrastlab.settings.fingerprint import named

PERCENTS = {
    "pretraining": {"train": 80, "validation": 20},
    "probing": {"train": 70, "validation": 10, "test": 20},
}


class Plan:
    """Jobs by name."""

    def __init__(self, settings: Settings) -> None:
        self._follow(settings)
        self.collections: dict[str, FramesSpec] = {}
        self.divisions: dict[str, SplittingSpec] = {}
        self.encoders: dict[str, EncoderSpec] = {}
        self.probes: dict[str, ProbeSpec] = {}
        self.supervised: dict[str, SupervisedSpec] = {}
        self.samples: dict[str, ViewSampleSpec] = {}
        self.baselines: set[str] = set()
        """Run folders that hold a probe and no encoder."""
        self.supervised_scores = named("probe", "score_supervised")

    def _follow(self, settings: Settings) -> None:
        self.settings, self.arithmetic = settings.bvsdim, settings.arithmetic
        self.own = settings.datasets

    def under(self, settings: Settings) -> Self:
        """With other settings. The jobs that it names join this plan."""
        other = copy(self)
        other._follow(settings)
        return other

    def source(self, given: str) -> str:
        """One of the user's data sets, or any game."""
        known = [*self.own, *emulated_games()]
        if (name := given if given in self.own else game_name(given)) not in known:
            raise ContrastlabError(unknown_data(given, known))
        return name

    def entry(
        self,
        game: str,
        skip: int,
        method: str,
        training: Schedule,
        probe: Schedule,
        own: Recipe | None = None,
    ) -> Entry:
        """`game` may be one of the user's data sets, and `method` the name of their `own` views."""
        channels, label = self.settings.network.channels, f"{self._label(game, skip)}-{method}"
        if own:
            method = "own"
        elif game in self.own:
            self._check_own_data(game, method)
        probing = self._division(game, skip, "probing")
        if method == "supervised":
            schedule = self.settings.supervised.applied_to(probe)
            whole = SupervisedSpec(
                division=probing, channels=channels, training=schedule, arithmetic=self.arithmetic
            )
            run = named(label, "train_supervised", whole)
            self.supervised[run] = whole
            return Entry(
                game=game, frame_skip=skip, method=method, run=run, probe=self.supervised_scores
            )

        job = ProbeSpec(division=probing, features="encoder", channels=None, training=probe)
        if method == "random_cnn":
            job = job.model_copy(update={"features": method, "channels": channels})
        elif method == "majority":
            job = job.model_copy(update={"features": method, "training": None})
        name = named("probe", "probe", job)
        self.probes[name] = job

        if method in BASELINES:
            run = named(label, "probe", job)
            self.baselines.add(run)
        else:
            encoder = EncoderSpec(
                division=self._division(game, skip, "pretraining"),
                recipe=own or recipe(method),
                channels=channels,
                training=training,
                arithmetic=self.arithmetic,
            )
            run = named(label, "pretrain", encoder)
            self.encoders[run] = encoder
        return Entry(game=game, frame_skip=skip, method=method, run=run, probe=name)

    def sample(self, game: str, methods: list[str]) -> str:
        job = ViewSampleSpec(
            game=game,
            division=self._division(game, DEFAULT_SKIP, "pretraining"),
            recipes={method: recipe(method) for method in methods},
        )
        name = named("views", "sample_views", job)
        self.samples[name] = job
        return name

    def min_frames_key(self, division: str) -> str:
        """The setting to name when too few episodes are long enough."""
        skip = self.collections[self.divisions[division].data].frame_skip
        return f"bvsdim.{'data' if skip == DEFAULT_SKIP else 'table1.frameskip'}.min_frames"

    def _label(self, game: str, skip: int) -> str:
        return game if game in self.own else f"{game}_skip{skip}"

    def _check_own_data(self, name: str, method: str) -> None:
        if method == "supervised":
            raise ContrastlabError(f"the supervised baseline needs a game, and {name} is none")
        ordered = method not in BASELINES and recipe(method).views in ("previous", "neighbours")
        if ordered and self.own[name].images:
            raise ContrastlabError(f"{method} needs frames in time order, and {name} has images")

    def collection(self, game: str, skip: int, purpose: Purpose) -> FramesSpec:
        data, own = self.settings.data, self.own.get(game)
        told: dict[str, Any] = {"game": game, "purpose": purpose, "seed": data.seed}
        steps = getattr(data.steps, purpose)
        if own is None:
            return FramesSpec(**told, frame_skip=skip, steps=steps, emulators=data.emulators)
        told |= {"frame_skip": 1, "emulators": 1}
        if own.gym:
            return GymFramesSpec(**told, steps=steps, world=GymWorld.of(own.gym, own.options))
        return ImportedFramesSpec(**told, steps=0, file=UserFile.at(own.file))

    def _division(self, game: str, skip: int, purpose: Purpose) -> str:
        data, probing = self.settings.data, purpose == "probing"
        collection = self.collection(game, skip, purpose)
        shortest = (data if skip == DEFAULT_SKIP else self.settings.table1.frameskip).min_frames
        variables = labelled_games().get(game) or whole_ram()
        if game in self.own:
            shortest, variables = 1, ()
        job = SplittingSpec(
            data=named(f"{self._label(game, skip)}-{purpose}", collection.step, collection),
            percents=PERCENTS[purpose],
            min_frames=shortest,
            seed=data.seed,
            variables=variables if probing else (),
            min_entropy=data.min_entropy if probing else None,
        )
        name = named("splits", "divide", job)
        self.collections[job.data], self.divisions[name] = collection, job
        return name
