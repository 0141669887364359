"""C-SWM-NCE, contrastlab's own recipe: C-SWM's networks, trained on whole episodes with InfoNCE.

The hinge loss sees one negative and one step at a time, and so trades global against local
ranking. Here each prediction, over one step or many, must find its target among all states.
"""

import math
from collections.abc import Iterator

import torch
from torch import Generator, Tensor, nn

from contrastlab.jobs.specs import WorldModelSpec
from contrastlab.methods.world_model import Transitions, WorldModelMethod
from contrastlab.training.batches import EpochSampler, Index
from contrastlab.training.loop import LossTerms, Stage
from contrastlab.training.state import Learner

MAX_STEPS = 10  # of a longer episode, a batch takes a random stretch
WARMUP_SHARE = 0.05
MAX_GRADIENT_NORM = 1.0


class NCE(WorldModelMethod):
    def __init__(self, spec: WorldModelSpec, data: Transitions) -> None:
        super().__init__(spec, data)
        assert spec.nce is not None
        self.settings, self.steps = spec.nce, min(MAX_STEPS, data.shape.steps)
        # It starts by predicting no change, so that the first rollouts do not drift.
        for weight in self.model.transition.node[-1].parameters():
            nn.init.zeros_(weight)

    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        """`batch` holds the first state of each episode. Tensors here are (step, episode, ...)."""
        episodes, times = len(batch.step), torch.arange(self.steps + 1)
        states = Index(batch.episode.repeat(len(times)), (batch.step + times[:, None]).flatten())
        codes = self.encode(states)[0].unflatten(0, (-1, episodes))
        actions = self.data.actions(Index(*(numbers[:-episodes] for numbers in states)))

        one_step = self.predict(codes[:-1].flatten(0, 1), actions).unflatten(0, (-1, episodes))
        terms = {"one_step": self.info_nce(one_step, codes)}
        if self.settings.loss.rollout:
            rollout = [one_step[0]]
            for action in actions.split(episodes)[1:]:
                rollout.append(self.model.transition(rollout[-1], action))
            terms["rollout"] = self.info_nce(torch.stack(rollout), codes)
        return terms

    def info_nce(self, predicted: Tensor, codes: Tensor) -> Tensor:
        """Returns the cross-entropy of matching predicted[t, e] with codes[t + 1, e]."""
        settings, slots = self.settings.loss, codes.shape[2]
        queries, keys = predicted.flatten(2), codes.flatten(2)
        products = torch.einsum("ted,ufd->teuf", queries, keys)
        distances = queries.square().sum(2)[..., None, None] + keys.square().sum(2) - 2 * products
        logits = -distances / (slots * settings.temperature)

        same_step = logits[:, :, 1:].diagonal(dim1=0, dim2=2)  # (predicted, true episode, step)
        same_episode = logits.diagonal(dim1=1, dim2=3)  # (predicted step, true step, episode)
        target = same_step.diagonal().mean()
        among_all = logits.logsumexp((2, 3)).mean() - target
        time_aligned = (same_step.logsumexp(0) + same_step.logsumexp(1)).mean() / 2 - target
        within_episode = same_episode.logsumexp(1).mean() - target
        return (
            among_all
            + settings.time_aligned_weight * time_aligned
            + settings.within_episode_weight * within_episode
        )

    def stages(self, rng: Generator) -> Iterator[Stage]:
        updates, steps = self.settings.updates, self.data.shape.steps

        def rate(step: int) -> float:
            warmup = min((step + 1) / (WARMUP_SHARE * updates), 1)
            return warmup * (1 + math.cos(math.pi * step / updates)) / 2

        scheduled = self.settings.schedule
        learner = Learner(
            self.model,
            self.spec.training.learning_rate,
            schedule=rate if scheduled else None,
            max_gradient_norm=MAX_GRADIENT_NORM if scheduled else None,
            optimizer=self.settings.optimizer,
        )
        # All updates form one epoch, so the weights that are kept are the last.
        epochs = EpochSampler(1, updates, lambda: self._batches(rng), [rng])
        yield Stage(
            "nce",
            [learner],
            lambda rows: self.loss(Index.of_rows(rows, steps), rng),
            epochs,
            watched=self.model,
        )

    def _batches(self, rng: Generator) -> tuple[Tensor, ...]:
        """Returns the rows of each batch's first states, which are of distinct episodes."""
        (episodes, steps), updates = self.data.shape, self.settings.updates
        size = min(self.spec.training.batch_size, episodes)
        per_pass = episodes // size
        passes = [
            torch.randperm(episodes, generator=rng)[: per_pass * size]
            for _ in range(math.ceil(updates / per_pass))
        ]
        chosen = torch.cat(passes)[: updates * size]
        first = torch.randint(steps - self.steps + 1, chosen.shape, generator=rng)
        return torch.split(chosen * steps + first, size)
