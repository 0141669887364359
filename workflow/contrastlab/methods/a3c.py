"""A3C (Mnih et al., 2016): workers play apart, and update shared weights without a lock."""

import io
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.process import BaseProcess
from multiprocessing.queues import SimpleQueue
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.sections import A3C
from contrastlab.data.atari.agent import AGENT, MEMORY_SIZE, Agent, views
from contrastlab.data.atari.emulator import Atari
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import AgentSpec
from contrastlab.progress import Progress
from contrastlab.storage.checkpoints import CheckpointPart, resumable
from contrastlab.storage.files import RUN, write_csv, write_json
from contrastlab.storage.weights import save_weights
from contrastlab.training.run_record import RunRecord

# A game without sticky actions can fall into a rally that never ends.
LONGEST_GAME = 10_000


class World(Protocol):
    action_count: int

    def reset(self) -> None: ...
    def step(self, action: int) -> float: ...
    def screen(self) -> NDArray[np.uint8]: ...
    def over(self) -> bool: ...


class GameScore(NamedTuple):
    """A finished game: a point of the learning curve."""

    step: int
    score: float


class Rollout(NamedTuple):
    """Each is (steps, games). `log_policy` adds an axis of actions; `last_value` lacks steps."""

    log_policy: Tensor
    values: Tensor
    actions: Tensor
    rewards: Tensor
    ended: Tensor
    last_value: Tensor


def a3c_loss(rollout: Rollout, settings: A3C) -> Tensor:
    """Summed over the rollout, and averaged over games. Advantages are GAE's at lambda = 1."""
    returns = torch.empty_like(rollout.rewards)
    future = rollout.last_value
    for t in reversed(range(len(returns))):
        future = rollout.rewards[t].clamp(-1, 1) + settings.discount * future * ~rollout.ended[t]
        returns[t] = future
    advantages = returns - rollout.values
    taken = rollout.log_policy.gather(2, rollout.actions[..., None])[..., 0]
    entropy = -(rollout.log_policy.exp() * rollout.log_policy).sum(2)
    loss = (
        -taken * advantages.detach()
        + settings.value_weight * advantages.square()
        - settings.entropy_weight * entropy
    )
    return loss.sum(0).mean()


class Player:
    """One worker's games, which carry on from one rollout to the next."""

    def __init__(self, worlds: list[World], rng: torch.Generator) -> None:
        self.worlds, self.rng = worlds, rng
        self.memory = torch.zeros(len(worlds), MEMORY_SIZE)
        self.scores = [0.0] * len(worlds)
        self.lengths = [0] * len(worlds)

    def play(self, agent: Agent, steps: int) -> tuple[Rollout, list[float]]:
        """A rollout, and the scores of the games that ended during it."""
        history, finished = [], list[float]()
        memory = self.memory
        for _ in range(steps):
            logits, values, memory = agent(self._views(), memory)
            log_policy = logits.log_softmax(1)
            if not log_policy.isfinite().all():
                raise ContrastlabError("A3C diverged: lower a3c.learning_rate")
            actions = torch.multinomial(log_policy.exp(), 1, generator=self.rng)[:, 0]
            rewards, ended = zip(*self._step(actions.tolist(), finished), strict=True)
            memory = memory * ~torch.tensor(ended)[:, None]
            history.append(
                (log_policy, values, actions, torch.tensor(rewards).float(), torch.tensor(ended))
            )
        self.memory = memory.detach()
        with torch.no_grad():
            _, last_value, _ = agent(self._views(), self.memory)
        columns = [torch.stack(column) for column in zip(*history, strict=True)]
        return Rollout._make([*columns, last_value]), finished

    def _views(self) -> Tensor:
        return views([world.screen() for world in self.worlds])

    def _step(self, actions: list[int], finished: list[float]) -> Iterator[tuple[float, bool]]:
        for i, world in enumerate(self.worlds):
            reward = world.step(actions[i])
            self.scores[i] += reward
            self.lengths[i] += 1
            ended = world.over() or self.lengths[i] >= LONGEST_GAME
            if ended:
                finished.append(self.scores[i])
                self.scores[i], self.lengths[i] = 0.0, 0
                world.reset()
            yield reward, ended


@dataclass
class Shared:
    """What every worker sees."""

    agent: Agent
    optimizer: torch.optim.Adam
    steps: "Synchronized[int]"
    outcomes: "SimpleQueue[GameScore | ContrastlabError]"
    first_step: int = 0

    def steps_so_far(self) -> int:
        """Without the lock, which a killed worker may hold."""
        return int(self.steps.get_obj().value)

    def state(self, outcomes: list[GameScore]) -> bytes:
        games = [tuple(outcome) for outcome in outcomes]
        torch.save((self._tensors(), self.steps_so_far(), games), content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> list[GameScore]:
        """In place, since the workers share these very tensors."""
        tensors, self.first_step, games = torch.load(io.BytesIO(content), weights_only=True)
        self.steps.value = self.first_step
        for ours, saved in zip(self._tensors(), tensors, strict=True):
            ours.copy_(saved)
        return [GameScore(*game) for game in games]

    def _tensors(self) -> list[Tensor]:
        moments = [tensor for state in self.optimizer.state.values() for tensor in state.values()]
        return [*self.agent.state_dict().values(), *moments]


def train_agent(make_world: Callable[[], World], settings: A3C) -> tuple[Agent, list[GameScore]]:
    """Train in `settings.workers` processes. Their race makes no two trainings the same."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        agent = Agent(make_world().action_count).share_memory()

    # Workers forked from a clean server share torch's pages, and inherit no thread pool.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    optimizer = _shared_adam(agent, settings.learning_rate)
    shared = Shared(agent, optimizer, context.Value("q", 0), context.SimpleQueue())
    workers = [
        context.Process(target=_work, args=(number, shared, make_world, settings), daemon=True)
        for number in range(settings.workers)
    ]

    outcomes: list[GameScore] = []
    with resumable(lambda: shared.state(outcomes)) as stage:
        if stage.saved:
            outcomes += shared.restore(stage.saved)
        _supervise(workers, shared, outcomes, stage, settings.steps)
    # By step alone, so that games which ended together keep their order.
    return agent, sorted(outcomes, key=lambda outcome: outcome.step)


def _supervise(
    workers: Sequence[BaseProcess],
    shared: Shared,
    outcomes: list[GameScore],
    stage: CheckpointPart,
    steps: int,
) -> None:
    progress = Progress("step", steps)
    progress.first = shared.first_step
    for worker in workers:
        worker.start()
    try:
        while running := [worker for worker in workers if worker.is_alive()]:
            running[0].join(timeout=0.2)
            outcomes += _drain(shared)
            if any(worker.exitcode for worker in workers):
                break
            stage.save_if_due()
            progress.update(min(shared.steps_so_far(), steps - 1), _recent(outcomes))
        outcomes += _drain(shared)
        for worker in workers:
            if worker.exitcode:
                stage.save_if_due(save=True)  # a signal to the whole job may reach a worker first
                raise ContrastlabError(f"an A3C worker died with exit code {worker.exitcode}")
    finally:
        for worker in workers:
            worker.terminate()
    progress.update(steps, _recent(outcomes))


def _shared_adam(agent: Agent, learning_rate: float) -> torch.optim.Adam:
    """Adam makes its moments at the first step, too late to share them: make them now."""
    optimizer = torch.optim.Adam(agent.parameters(), lr=learning_rate, fused=True)
    for parameter in agent.parameters():
        optimizer.state[parameter] = {
            "step": torch.zeros(()).share_memory_(),
            "exp_avg": torch.zeros_like(parameter).share_memory_(),
            "exp_avg_sq": torch.zeros_like(parameter).share_memory_(),
        }
    return optimizer


def _work(number: int, shared: Shared, make_world: Callable[[], World], settings: A3C) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves, and then ends the workers
    torch.set_num_threads(1)
    worlds = [make_world() for _ in range(settings.emulators)]
    # With the step, so that a resumed training does not draw the same numbers again.
    seed = np.random.SeedSequence([settings.seed, number, shared.first_step]).generate_state(1)[0]
    player = Player(worlds, torch.Generator().manual_seed(int(seed)))
    local = Agent(worlds[0].action_count)
    parent = multiprocessing.parent_process()

    while shared.steps.value < settings.steps and parent and parent.is_alive():
        local.load_state_dict(shared.agent.state_dict())
        try:
            rollout, finished = player.play(local, settings.rollout)
        except ContrastlabError as error:
            shared.outcomes.put(error)
            return
        local.zero_grad()
        a3c_loss(rollout, settings).backward()
        torch.nn.utils.clip_grad_norm_(local.parameters(), settings.max_gradient_norm)
        for ours, theirs in zip(local.parameters(), shared.agent.parameters(), strict=True):
            theirs.grad = ours.grad
        shared.optimizer.step()

        with shared.steps.get_lock():
            shared.steps.value += rollout.actions.numel()
        for score in finished:
            shared.outcomes.put(GameScore(shared.steps.value, score))


def _drain(shared: Shared) -> Iterator[GameScore]:
    while not shared.outcomes.empty():
        message = shared.outcomes.get()
        if isinstance(message, ContrastlabError):
            raise message
        yield message


def _recent(outcomes: list[GameScore]) -> str:
    scores = [outcome.score for outcome in outcomes[-20:]]
    return f"mean score {fmean(scores):.1f} in the last {len(scores)} games" if scores else ""


def write_agent(spec: AgentSpec, out: Path) -> None:
    """Job: trains the agent that plays one game's warm-up."""
    torch.set_num_threads(1)  # per worker
    record = RunRecord(torch.device("cpu"))
    agent, games = train_agent(partial(Atari, spec.game, spec.frame_skip), spec.a3c)
    write_csv(out.with_name("curve.csv"), GameScore._fields, games)
    content = {"settings": spec.model_dump(mode="json"), **record.finish()}
    write_json(out.with_name("run.json"), RUN, content)
    save_weights(out, AGENT, agent)
