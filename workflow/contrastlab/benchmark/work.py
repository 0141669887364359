"""What the benchmark times, plain and tuned. The tuned code is what the workflow runs."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Generator, Tensor, nn

from contrastlab.benchmark import plain
from contrastlab.benchmark.data import benchmark_dataset, benchmark_spec
from contrastlab.config.games import labelled_games
from contrastlab.config.schema import Settings
from contrastlab.config.sections import suggest
from contrastlab.data.reader import read_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.probes import fit_probes
from contrastlab.fast.encoder import FastEncoder
from contrastlab.interface.encoders import FrameBatch, Frames
from contrastlab.interface.trainings import build_method
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.frames import encoder_dataset
from contrastlab.jobs.runs import run_spec
from contrastlab.jobs.specs import FramesSpec, ShortAtariSpec
from contrastlab.methods.cswm import Episodic
from contrastlab.methods.infomax import InfoMax
from contrastlab.networks.encoder import for_grey_screens
from contrastlab.training.batches import FrameSampler, Index
from contrastlab.training.device import CPU, generator_on, place_data, to_device
from contrastlab.training.loop import LossTerms, seeded

ATARI_SLOTS = 3
PROBED_FRAMES = 200
WARM_UP_STEPS = 100
WARM_UP_SHARE = 1 / 32  # of a batch


@dataclass(frozen=True)
class Setup:
    settings: Settings
    episodes: Path
    tuned: bool
    device: torch.device


class Work(Protocol):
    def run(self, seed: int) -> None:
        """Does the work once. At seed 0, both implementations get the same batch on any device."""

    def results(self) -> dict[str, Tensor]:
        """Returns what the last run computed."""


class Steps:
    """Training steps. `terms` draws a batch of some size with a generator, and gives its loss."""

    def __init__(
        self,
        module: nn.Module,
        terms: Callable[[int, Generator], dict[str, Tensor]],
        batch_size: int,
        learning_rate: float,
        setup: Setup,
    ) -> None:
        self.module = module
        self.terms = terms
        self.batch_size = batch_size
        self.optimizer = torch.optim.Adam(
            module.parameters(), learning_rate, fused=setup.tuned or None
        )

    def run(self, seed: int, batch_size: int | None = None) -> None:
        rng = torch.Generator().manual_seed(seed)
        self.loss = torch.stack(list(self.terms(batch_size or self.batch_size, rng).values())).sum()
        self.optimizer.zero_grad()
        self.loss.backward()
        self.optimizer.step()

    def warm_up(self) -> None:
        """Trains briefly. An untrained model would favour the fast path."""
        for step in range(WARM_UP_STEPS):
            self.run(seed=1000 + step, batch_size=max(round(self.batch_size * WARM_UP_SHARE), 8))

    def results(self) -> dict[str, Tensor]:
        parts = [
            torch.zeros_like(p) if p.grad is None else p.grad for p in self.module.parameters()
        ]
        return {"loss": self.loss.detach(), "gradient": torch.cat([p.flatten() for p in parts])}


def cswm_steps(setup: Setup) -> Steps:
    """Returns training steps of C-SWM-ER, whose negatives need a third forward pass."""
    dataset, _ = benchmark_dataset(setup.settings, setup.episodes.stem)
    spec = run_spec(setup.settings, dataset, "cswm_er", ATARI_SLOTS)
    episodes = read_episodes(setup.episodes)
    data = (Transitions if setup.tuned else plain.FloatTransitions)(spec, episodes, setup.device)
    with seeded(0):
        method: Episodic = build_method(spec, data).to(setup.device)

    def terms(size: int, rng: Generator) -> LossTerms:
        rows = torch.randperm(data.shape.episodes * data.shape.steps, generator=rng)
        return method.loss(Index.of_rows(rows[:size], data.shape.steps), rng)

    training = spec.training
    return Steps(method.model, terms, training.batch_size, training.learning_rate, setup)


def infomax_steps(name: str, setup: Setup) -> Steps:
    frames = torch.from_numpy(read_episodes(setup.episodes).frames)
    spec = run_spec(setup.settings, encoder_dataset(setup.settings, "", {"train": ""}), name)
    on_device = place_data(frames, setup.device) if setup.tuned else frames
    with seeded(0):
        method: InfoMax = build_method(spec, Frames(on_device, [], [], setup.device))
    method.to(setup.device)
    if not setup.tuned:
        plain.default_layout(method)

    def terms(size: int, rng: Generator) -> LossTerms:
        rows = torch.randint(1, len(frames), (size,), generator=rng)
        data = Frames(frames, [], [], CPU)  # at seed 0, so that every device gets the same views
        if setup.tuned and rng.initial_seed():
            data, rng = method.data, generator_on(setup.device, rng)
        batch = (
            to_device(part, setup.device)
            for part in method.make_views(FrameBatch(data, rows, method.context), rng)
        )
        return method.terms(*batch) if setup.tuned else plain.infomax_terms(method, *batch)

    training = spec.training
    return Steps(method, terms, training.batch_size, training.learning_rate, setup)


class Probing:
    """A game's every variable at the whole schedule, on few frames: both sides grow with those."""

    def __init__(self, setup: Setup) -> None:
        episodes, self.setup = read_episodes(setup.episodes), setup
        assert episodes.states is not None
        wanted = slice(None, None, -(-len(episodes.frames) // PROBED_FRAMES))
        self.frames = torch.from_numpy(episodes.frames[wanted].copy())
        variables = labelled_games()[episodes.about["game"]]
        labels = torch.from_numpy(episodes.states[wanted][:, [v.address for v in variables]]).long()
        tenths = {"train": range(7), "validation": range(7, 8), "test": range(8, 10)}
        pools = {
            split: FrameSampler.uniform([row for row in range(len(labels)) if row % 10 in own])
            for split, own in tenths.items()
        }
        self.task = ProbeTask(variables, labels, pools)
        with seeded(0):
            architecture = for_grey_screens(setup.settings.bvsdim.network.channels)
            self.encoder = FastEncoder(architecture).to(setup.device)
        if not setup.tuned:
            plain.default_layout(self.encoder)

    def run(self, seed: int) -> None:
        task, schedule, device = self.task, self.setup.settings.bvsdim.probe, self.setup.device
        if self.setup.tuned:
            predictors = [fit_probes(task, self.encoder.encode(self.frames), schedule, seed)[0]]
        else:
            predictors = plain.probes(task, self.encoder, self.frames, schedule, seed, device)
        self.predicted = torch.cat([predict(task.pools["test"].rows) for predict in predictors], 1)

    def results(self) -> dict[str, Tensor]:
        return {"predictions": self.predicted}


COLLECTED_EPISODES = 250
COLLECTED_STEPS = 8000


class Collecting:
    def __init__(self, setup: Setup) -> None:
        spec, self.tuned = benchmark_spec(setup.settings, setup.episodes.stem), setup.tuned
        self.spec: FramesSpec | ShortAtariSpec
        if isinstance(spec, FramesSpec):
            self.spec = spec.model_copy(update={"steps": min(spec.steps, COLLECTED_STEPS)})
            self.skip, self.games, self.steps = spec.frame_skip, 1, self.spec.steps
        else:
            assert isinstance(spec, ShortAtariSpec)
            self.spec = spec.model_copy(update={"episodes": min(spec.episodes, COLLECTED_EPISODES)})
            self.skip, self.games = spec.rules.frame_skip, self.spec.episodes
            self.steps = spec.rules.warmup[0] + spec.steps

    def run(self, seed: int) -> None:
        from contrastlab.data.atari.emulator import Atari
        from contrastlab.data.collect import collect_episodes  # see data.py

        if self.tuned:
            with tempfile.TemporaryDirectory() as folder:
                write_episodes(Path(folder, "episodes.h5"), collect_episodes(self.spec))
            return
        atari, rng = Atari(self.spec.game, self.skip), np.random.default_rng(seed)
        for actions in rng.integers(atari.action_count, size=(self.games, self.steps)).tolist():
            atari.reset()
            for action in actions:
                atari.step(action)
                if atari.over():  # a game that is over draws no frames
                    atari.reset()

    def results(self) -> dict[str, Tensor]:
        return {}


ATARI = ("pong", "space_invaders", "pong_full", "space_invaders_full")


class BenchmarkRow(NamedTuple):
    kind: str
    data: str
    make: Callable[[Setup], Work]

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.data}"


ROWS = [
    *(
        BenchmarkRow("cswm", data, cswm_steps)
        for data in (*ATARI, "shapes_immovable", "cubes_immovable")
    ),
    *(
        BenchmarkRow(kind, data, partial(infomax_steps, method))
        for kind, method in [("stdim", "stdim_c"), ("bvsdim", "bvsdim_gl_ll_0.80")]
        for data in ("boxing_skip4", "pong_skip4")
    ),
    BenchmarkRow("probe", "boxing_skip4", Probing),
    *(
        BenchmarkRow("collect", data, Collecting)
        for data in ("pong", "space_invaders", "boxing_skip4")
    ),
]


def chosen_rows(names: list[str]) -> list[BenchmarkRow]:
    """Returns the rows with these names or kinds, or all rows if none is named."""
    known = list(dict.fromkeys([*(row.kind for row in ROWS), *(row.name for row in ROWS)]))
    for name in names:
        if name not in known:
            raise ContrastlabError(f"--only: unknown row {name!r}; {suggest(name, known)}")
    return [row for row in ROWS if not names or {row.kind, row.name} & set(names)]
