"""The base class of world models, which predict the next latent state (its "code").

They are evaluated by ranking: Hits@1 and MRR.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Generator, Tensor, nn

from contrastlab.config.methods import WORLD_MODEL_METHODS
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_parts, read_without_frames
from contrastlab.errors import Diverged
from contrastlab.fast.observations import (
    DenseObservations,
    Observations,
    PatchObservations,
    choose_path,
    matches_plain_path,
)
from contrastlab.fast.patch_index import read_index
from contrastlab.jobs.specs import WorldModelSpec
from contrastlab.methods.base import Method, fit
from contrastlab.methods.cswm.model_file import save_model
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.methods.custom_modules import ModuleClass
from contrastlab.progress import log
from contrastlab.storage.weights import save_divergence
from contrastlab.training.batches import EpochSampler, Index, Shape
from contrastlab.training.device import can_use_fast_path, generator_on, to_device
from contrastlab.training.loop import History, LossTerms, Stage, seeded
from contrastlab.training.run_record import RunRecord
from contrastlab.training.state import Learner


class Transitions:
    """The training episodes of a world model. A batch of states is an Index into them."""

    def __init__(
        self,
        spec: WorldModelSpec,
        episodes: Episodes,
        device: torch.device,
        observations: Observations,
    ) -> None:
        self.episodes, self.observations, self.device = episodes, observations, device
        self.architecture = Architecture.of(spec, episodes)
        self._precision = spec.arithmetic.precision
        self.shape = Shape(len(episodes), episodes.steps)
        self._actions = torch.from_numpy(episodes.observation_actions())

    def actions(self, batch: Index) -> Tensor:
        """Returns the action taken in each state: (batch,)."""
        episode, step = batch.checked(self.shape.steps - 1)
        return to_device(self._actions[episode, step], self.device)

    def pixels(self, batch: Index) -> Tensor:
        """Returns each state's observation: (batch, channels, 50, 50), in [0, 1]."""
        return self.plain.pixels(batch.checked(self.shape.steps))

    @property
    def compute(self) -> str:
        return "dense" if isinstance(self.observations, DenseObservations) else "patches"

    @cached_property
    def plain(self) -> DenseObservations:
        if isinstance(self.observations, DenseObservations):
            return self.observations
        return DenseObservations(self.episodes, self.device, self._precision)


class WorldModelMethod(Method):
    """Trains `self.model` with Adam, and keeps the epoch of lowest training loss."""

    stage_name = "training"
    samples_on_cpu = False
    """Whether `loss` gets its batch and generator on the CPU, so that a GPU never waits for it."""

    def __init__(self, spec: WorldModelSpec, data: Transitions) -> None:
        super().__init__()
        self.spec, self.data = spec, data
        self.model = WorldModel(data.architecture)

    @abstractmethod
    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        """Returns the named terms of the loss on a batch of states, each of which has an action."""

    def encode(self, *batches: Index) -> tuple[Tensor, ...]:
        """Returns codes (batch, slots, slot size) for each batch, by the fast path if possible."""
        passes = [batch.checked(self.data.shape.steps) for batch in batches]
        codes = self.data.observations.codes(self.model, passes)
        return torch.split(codes, [len(batch.step) for batch in batches])

    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        """Returns the predicted next code, by the fast path if possible."""
        if "transition" not in self.model.custom_classes:
            return self.data.observations.predict(self.model, code, action)
        predicted: Tensor = self.model.transition(code, action)
        return predicted

    def set_encoder(self, encoder: ModuleClass) -> None:
        """Trains `encoder(architecture)`, a module from pixels to codes, in place of ours."""
        self.model.replace_encoder(encoder)
        self.data.observations = self.data.plain

    def set_transition(self, transition: ModuleClass) -> None:
        """Trains `transition(architecture)`, from codes and actions to codes, in place of ours."""
        self.model.replace_transition(transition)

    def stages(self, rng: Generator) -> Iterator[Stage]:
        yield self.stage(self.stage_name, self, self.loss, rng)

    def stage(
        self,
        name: str,
        module: nn.Module,
        loss: Callable[[Index, Generator], LossTerms],
        rng: Generator,
    ) -> Stage:
        """Returns a stage that trains `module` on `loss`, over all transitions."""
        (episodes, steps), training = self.data.shape, self.spec.training
        loss_rng = rng if self.samples_on_cpu else generator_on(self.data.device, rng)
        epochs = EpochSampler.shuffled(episodes * steps, training, rng)
        return Stage(
            name,
            [Learner(module, training.learning_rate, keeps_last_epoch=self.keeps_last_epoch)],
            lambda rows: loss(Index.of_rows(to_device(rows, loss_rng.device), steps), loss_rng),
            epochs if loss_rng is rng else epochs._replace(rngs=[rng, loss_rng]),
            watched=self.model,
        )


def transitions_of(spec: WorldModelSpec, episodes: Episodes, device: torch.device) -> Transitions:
    """Wraps episodes for training. Uses the fast path (see fast/) if it matches plain PyTorch."""
    observations = choose_path(episodes, spec.arithmetic, device, spec.extractor)
    if not _fast_path_matches(spec, observations, episodes):
        observations = DenseObservations(episodes, device)
    return Transitions(spec, episodes, device, observations)


def fit_world_model(
    spec: WorldModelSpec, data: Transitions, seed: int, **options: Any
) -> tuple[WorldModel, dict[str, History]]:
    """Trains the method that `spec` names. `options` are passed to its class."""
    make = partial(resolve_name(WORLD_MODEL_METHODS[spec.method].code), spec, data, **options)
    method, history = fit(make, seed, data.device)
    return method.model, history


def write_world_model(
    spec: WorldModelSpec,
    episodes: Path,
    seed: int,
    device: torch.device,
    out: Path,
    patches: Path | None = None,
    tuning_seeds: tuple[int, ...] = (),
) -> None:
    """Job: trains one seed, and writes the model, its loss curve and run.json."""
    record, data = RunRecord(device), load_transitions(spec, episodes, patches, device)
    threads = torch.get_num_threads()
    log.info("training on %s (%s), with %d thread(s)", device, data.compute, threads)
    try:
        model, history = fit_world_model(spec, data, seed)
    except Diverged as error:
        if seed not in tuning_seeds:
            raise
        log.warning("this candidate is out of the tuning: %s", error)
        save_divergence(out, error)
        return
    record.write(out.parent, spec, history, seed=seed, compute=data.compute)
    save_model(out, model)


def load_transitions(
    spec: WorldModelSpec, path: Path, patches: Path | None, device: torch.device
) -> Transitions:
    index = read_index(patches) if patches and can_use_fast_path(spec.arithmetic, device) else None
    if index is None:
        return transitions_of(spec, read_episodes(path), device)
    # With a patch index, a contrastive loss does not need the frames, which can take gigabytes.
    episodes = read_without_frames(path) if spec.contrast or spec.nce else read_episodes(path)
    observations: Observations = PatchObservations(episodes, index)
    if not _fast_path_matches(spec, observations, next(read_parts(path, 2))):
        episodes = read_episodes(path)
        observations = DenseObservations(episodes, device)
    return Transitions(spec, episodes, device, observations)


def _fast_path_matches(
    spec: WorldModelSpec, observations: Observations, episodes: Episodes
) -> bool:
    with seeded(0):
        model = WorldModel(Architecture.of(spec, episodes))
    return matches_plain_path(model, observations, episodes)
