"""C-SWM-NCE, contrastlab's own recipe: C-SWM's networks, trained on whole episodes with InfoNCE.

The hinge loss sees one negative and one step at a time, and so trades global against local
ranking. Here each prediction, over one step or many, must find its target among all states.
"""

import math
from typing import Any

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl

MAX_STEPS = 10  # of a longer episode, a batch takes a random stretch
ACTION_GAIN = 20


class NCE(cl.WorldModelMethod):
    """Our recipe. A subclass with another `loss` gets the same networks, batches and optimiser."""

    samples_on_cpu = True

    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        width: int = 128,
        channels: int = 16,
        slot_size: int = 16,
        rollout: bool = True,
        time_aligned_weight: float = 4,
        within_episode_weight: float = 2,
        temperature: float = 0.5,
        updates: int = 1500,
        batch_episodes: int = 64,
        optimizer: str = "soap",
        learning_rate: float = 6e-3,
        schedule: bool = True,
        distance_weight: float = 0.3,
        objects_factor: float = 2.5,
    ) -> None:
        super().__init__(spec, data, width=width, channels=channels, slot_size=slot_size)
        self.rollout, self.temperature = rollout, temperature
        self.weights = time_aligned_weight, within_episode_weight
        # Each cross-entropy rewards the target's logit, and so does the distance term, without
        # which predictions drift in a direction that no code takes.
        self.target_weight = 1 + sum(self.weights) + distance_weight * temperature
        self.window = min(MAX_STEPS, data.shape.steps) + 1
        self.updates = round(updates * objects_factor) if data.architecture.objects else updates
        self.batch_episodes = min(batch_episodes, data.shape.episodes)
        self.uses_soap, self.learning_rate = optimizer == "soap", learning_rate
        self.schedule, self.max_gradient_norm = schedule, 1.0 if schedule else None
        # It starts by predicting no change, so that the first rollouts do not drift, and by heeding
        # the action above all, so that each slot soon takes the object that its actions move.
        for name, weight in self.model.transition.named_parameters():
            if name.startswith(("node.5", "edge.5")):
                nn.init.zeros_(weight)
        inputs = self.model.transition.get_parameter("node.0.weight").data
        messages = width if self.model.architecture.slots > 1 else 0
        inputs[:, slot_size : inputs.shape[1] - messages] *= ACTION_GAIN

    def clips(self, batch: cl.Index) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the codes from each state on, their actions, and each one-step prediction.

        All are (step, episode, ...), and the codes have one step more.
        """
        episode, step = (numbers.T for numbers in batch.window(self.window))
        [codes] = self.encode(cl.Index(episode, step))
        actions = self.data.actions(cl.Index(episode[:-1], step[:-1]))
        predicted = self.predict(codes[:-1].flatten(0, 1), actions.flatten(0, 1))
        return codes, actions, predicted.view_as(codes[1:])

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        codes, actions, one_step = self.clips(batch)
        terms = {"one_step": self.info_nce(one_step, codes)}
        if self.rollout:
            rollout = [one_step[0]]
            for action in actions[1:]:
                rollout.append(self.model.transition(rollout[-1], action))
            terms["rollout"] = self.info_nce(torch.stack(rollout), codes)
        return terms

    def info_nce(self, predicted: Tensor, codes: Tensor) -> Tensor:
        """Returns the loss of matching predicted[t, e] with codes[t + 1, e]."""
        queries, keys, slots = predicted.flatten(2), codes.flatten(2), codes.shape[2]
        products = torch.einsum("ted,ufd->teuf", queries, keys)
        distances = queries.square().sum(2)[..., None, None] + keys.square().sum(2) - 2 * products
        logits = -distances / (slots * self.temperature)

        same_step = logits[:, :, 1:].diagonal(dim1=0, dim2=2)  # (predicted, true episode, step)
        same_episode = logits.diagonal(dim1=1, dim2=3)  # (predicted step, true step, episode)
        target = same_step.diagonal().mean()
        among_all = logits.logsumexp((2, 3)).mean()
        time_aligned = (same_step.logsumexp(0) + same_step.logsumexp(1)).mean() / 2
        within_episode = same_episode.logsumexp(1).mean()
        rivals = among_all + self.weights[0] * time_aligned + self.weights[1] * within_episode
        return rivals - self.target_weight * target

    def optimizer(self, steps: int) -> Any:
        optimizer = (
            cl.SOAP(self.parameters(), self.learning_rate)
            if self.uses_soap
            else torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)
        )
        return (optimizer, cl.warmup_cosine(optimizer, steps)) if self.schedule else optimizer

    def batches(self, count: int, rng: Generator) -> list[cl.Index]:
        """The states of a batch are of distinct episodes."""
        (episodes, steps), size = self.data.shape, self.batch_episodes
        per_pass = episodes // size
        passes = [
            torch.randperm(episodes, generator=rng)[: per_pass * size]
            for _ in range(math.ceil(count / per_pass))
        ]
        chosen = torch.cat(passes)[: count * size]
        first = torch.randint(steps + 2 - self.window, chosen.shape, generator=rng)
        return list(map(cl.Index, torch.split(chosen, size), torch.split(first, size)))
