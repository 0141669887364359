"""Names the runs, scorings and tunings that tables and figures ask for.

A name ends in a fingerprint of all that decides the job's result, so outputs that ask for the same
run share it.
"""

from collections.abc import Sequence
from copy import copy
from itertools import product
from typing import Self

from contrastlab.config.custom import CustomFunction
from contrastlab.config.games import grid_variables, labelled_games, whole_ram
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Method
from contrastlab.errors import ContrastlabError
from contrastlab.settings.datasets import Dataset, Datasets
from contrastlab.settings.fingerprint import named
from contrastlab.settings.jobs import (
    ArraysSpec,
    Candidate,
    CodeProbeSpec,
    Contrast,
    DecoderSpec,
    FullAtariSpec,
    RankingSpec,
    Row,
    SamplerName,
    ShortAtariSpec,
    TuningSpec,
    WorldModelSpec,
)

SAMPLERS: dict[Method, SamplerName] = {
    "cswm": "baseline",
    "srn": "baseline",
    "cswm_ta": "time_aligned",
    "cswm_er": "episodic",
    "cswm_many": "many",
    "cswm_own": "own",
}


class Plan:
    """Jobs by name."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.data = Datasets(settings)
        self.runs: dict[str, WorldModelSpec] = {}
        self.scorings: dict[str, RankingSpec] = {}
        self.tunings: dict[str, TuningSpec] = {}
        self.decoders: dict[str, DecoderSpec] = {}
        self.views: dict[str, ArraysSpec] = {}
        self.probings: dict[str, CodeProbeSpec] = {}

    def under(self, settings: Settings) -> Self:
        """With other settings. The jobs that it names join this plan."""
        other = copy(self)
        other.data = copy(self.data)
        other.settings = other.data.settings = settings
        return other

    def model(
        self,
        data: Dataset,
        method: Method,
        slots: int,
        beta: float | None = None,
        negatives: int | None = None,
        own: CustomFunction | None = None,
    ) -> WorldModelSpec:
        settings = self.settings
        beta = settings.cswm.beta if beta is None else beta
        contrast = self._contrast(method, beta, negatives, own)
        return WorldModelSpec(
            dataset=data.name,
            data=data.splits["train"],
            method=method,
            extractor=data.extractor,
            slots=slots,
            slot_size=data.slot_size if contrast else settings.world_model_ae.code_size,
            network=data.network,
            refiner=settings.set_refiner if method == "srn" else None,
            contrast=contrast,
            training=data.training,
            arithmetic=settings.arithmetic,
        )

    def row(self, data: Dataset, job: WorldModelSpec, most_seeds: int | None = None) -> Row:
        """Train `job` at the first `most_seeds` seeds, and score it on the test split."""
        return Row(
            dataset=data.name,
            method=job.method,
            slots=job.slots,
            beta=job.contrast.beta if job.contrast else None,
            negatives=job.contrast.negatives if job.contrast else None,
            policy=data.policy,
            run=self._add_run(job),
            scoring=self._add_scoring(data, "test"),
            seeds=self.settings.seeds[:most_seeds],
        )

    def tuned_row(
        self,
        data: Dataset,
        job: WorldModelSpec,
        batch_sizes: Sequence[int],
        rates: Sequence[float],
        most_seeds: int | None = None,
    ) -> Row:
        """As `row`, at whichever batch size and learning rate does best on validation."""
        candidates = tuple(
            Candidate(batch_size=size, learning_rate=rate, run=self._add_run(job.at(size, rate)))
            for size, rate in product(sorted(batch_sizes), sorted(rates))
        )
        scoring, seeds = self._add_scoring(data, "validation"), self.settings.tuning.seeds
        tuning = TuningSpec(candidates=candidates, scoring=scoring, seeds=seeds)
        name = named(_label(job), "tune", tuning)
        self.tunings[name] = tuning
        return self.row(data, job, most_seeds).model_copy(update={"run": None, "tuning": name})

    def settled(self, row: Row, choice: tuple[int, float]) -> Row:
        """A tuned row, with the run of the chosen batch size and learning rate."""
        for candidate in self.tunings[str(row.tuning)].candidates:
            if (candidate.batch_size, candidate.learning_rate) == choice:
                return row.model_copy(update=candidate.model_dump())
        raise ContrastlabError(f"the choice of {row.tuning} is no candidate: delete it")

    def probed(self, row: Row) -> Row:
        """The row, with a probe of its codes."""
        train, test = self.runs[str(row.run)].data, self.scorings[row.scoring].data
        split = self.data.splits[train]
        variables = grid_variables()
        if isinstance(split, FullAtariSpec | ShortAtariSpec):
            variables = labelled_games().get(split.game) or whole_ram()
        job = CodeProbeSpec(
            train=train, test=test, variables=variables, settings=self.settings.probes
        )
        name = named("codes", "probe_codes", job)
        self.probings[name] = job
        return row.model_copy(update={"probing": name})

    def check_pools(self, row: Row) -> None:
        """Not a check of the settings, since a split that no wanted row ranks may be any size."""
        tuning = [self.tunings[row.tuning].scoring] if row.tuning else []
        for scoring in (self.scorings[name] for name in [row.scoring, *tuning]):
            split = self.data.splits[scoring.data]
            if split.episodes % scoring.pool:
                raise ContrastlabError(
                    f"the {split.episodes} {split.split} episodes of {split.dataset} must be a "
                    f"multiple of ranking.pool ({scoring.pool})"
                )

    def latents(self, data: Dataset) -> str:
        job = ArraysSpec(data=data.splits["test"], decoder=None)
        name = named("latents", "embed", job)
        self.views[name] = job
        return name

    def decoded(self, data: Dataset, decoder: DecoderSpec) -> str:
        job = ArraysSpec(
            data=data.splits["test"], decoder=named("decoder", "train_decoder", decoder)
        )
        name = named("decoded", "decode", job)
        self.decoders[str(job.decoder)], self.views[name] = decoder, job
        return name

    def _add_run(self, job: WorldModelSpec) -> str:
        name = named(_label(job), job.step, job)
        self.runs[name] = job
        return name

    def _add_scoring(self, data: Dataset, split: str) -> str:
        job = RankingSpec(
            data=data.splits[split],
            horizons=data.horizons,
            pool=data.pool,
            forgive_duplicates=data.forgive_duplicates,
        )
        name = named(split, "score", job)
        self.scorings[name] = job
        return name

    def _contrast(
        self, method: Method, beta: float, negatives: int | None, own: CustomFunction | None
    ) -> Contrast | None:
        if method == "world_model_ae":
            return None
        sampler = SAMPLERS[method]
        return Contrast(
            sampler=sampler,
            beta=beta if sampler == "episodic" else None,
            negatives=negatives if sampler == "many" else None,
            own=own if sampler == "own" else None,
            margin=self.settings.cswm.margin,
            sigma=self.settings.cswm.sigma,
        )


def _label(job: WorldModelSpec) -> str:
    own = job.contrast and job.contrast.own
    return f"{job.dataset}-{own.name if own else job.method}-k{job.slots}"
