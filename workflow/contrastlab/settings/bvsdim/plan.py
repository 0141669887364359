"""Names the collections, encoders and probes that the BVS-DIM paper's outputs ask for."""

from contrastlab.settings.bvsdim.jobs import (
    USUAL_SKIP,
    CollectionJob,
    DivisionJob,
    EncoderJob,
    Entry,
    ProbeJob,
    Purpose,
    SampleJob,
    SupervisedJob,
)
from contrastlab.settings.bvsdim.methods import BASELINES, recipe
from contrastlab.settings.bvsdim.sections import BVSDIM, Schedule
from contrastlab.settings.fingerprint import fingerprint, named
from contrastlab.settings.labels import labelled_games
from contrastlab.settings.sections import Arithmetic

PERCENTS = {
    "pretraining": {"train": 80, "validation": 20},
    "probing": {"train": 70, "validation": 10, "test": 20},
}


class Plan:
    """Jobs by name."""

    def __init__(self, settings: BVSDIM, arithmetic: Arithmetic) -> None:
        self.settings, self.arithmetic = settings, arithmetic
        self.collections: dict[str, CollectionJob] = {}
        self.divisions: dict[str, DivisionJob] = {}
        self.encoders: dict[str, EncoderJob] = {}
        self.probes: dict[str, ProbeJob] = {}
        self.supervised: dict[str, SupervisedJob] = {}
        self.samples: dict[str, SampleJob] = {}
        self.baselines: set[str] = set()
        """Run folders that hold a probe and no encoder."""
        self.supervised_scores = f"probe-{fingerprint('score_supervised')}"

    def entry(
        self, game: str, skip: int, method: str, training: Schedule, probe: Schedule
    ) -> Entry:
        channels, label = self.settings.network.channels, f"{game}_skip{skip}-{method}"
        probing = self._division(game, skip, "probing")
        if method == "supervised":
            schedule = self.settings.supervised.applied_to(probe)
            whole = SupervisedJob(
                division=probing, channels=channels, training=schedule, arithmetic=self.arithmetic
            )
            run = named(label, "train_supervised", whole)
            self.supervised[run] = whole
            return Entry(
                game=game, frame_skip=skip, method=method, run=run, probe=self.supervised_scores
            )

        job = ProbeJob(division=probing, features="encoder", channels=None, training=probe)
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
            encoder = EncoderJob(
                division=self._division(game, skip, "pretraining"),
                recipe=recipe(method),
                channels=channels,
                training=training,
                arithmetic=self.arithmetic,
            )
            run = named(label, "pretrain", encoder)
            self.encoders[run] = encoder
        return Entry(game=game, frame_skip=skip, method=method, run=run, probe=name)

    def sample(self, game: str, methods: list[str]) -> str:
        job = SampleJob(
            game=game,
            division=self._division(game, USUAL_SKIP, "pretraining"),
            recipes={method: recipe(method) for method in methods},
        )
        name = named("views", "sample_views", job)
        self.samples[name] = job
        return name

    def min_frames_key(self, division: str) -> str:
        """The setting to name when too few episodes are long enough."""
        skip = self.collections[self.divisions[division].data].frame_skip
        return f"bvsdim.{'data' if skip == USUAL_SKIP else 'table1.frameskip'}.min_frames"

    def _division(self, game: str, skip: int, purpose: Purpose) -> str:
        data, probing = self.settings.data, purpose == "probing"
        collection = CollectionJob(
            game=game,
            frame_skip=skip,
            purpose=purpose,
            steps=getattr(data.steps, purpose),
            emulators=data.emulators,
            seed=data.seed,
        )
        job = DivisionJob(
            data=named(f"{game}_skip{skip}-{purpose}", "collect_long", collection),
            percents=PERCENTS[purpose],
            min_frames=(data if skip == USUAL_SKIP else self.settings.table1.frameskip).min_frames,
            seed=data.seed,
            variables=labelled_games()[game] if probing else (),
            min_entropy=data.min_entropy if probing else None,
        )
        name = named("splits", "divide", job)
        self.collections[job.data], self.divisions[name] = collection, job
        return name
