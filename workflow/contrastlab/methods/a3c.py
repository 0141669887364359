"""A3C (Mnih et al., 2016): workers play independently and update shared weights lock-free."""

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


class Environment(Protocol):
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
    """Shapes: (steps, games). `log_policy`: (steps, games, actions). `last_value`: (games,)."""

    log_policy: Tensor
    values: Tensor
    actions: Tensor
    rewards: Tensor
    ended: Tensor
    last_value: Tensor


def a3c_loss(rollout: Rollout, settings: A3C) -> Tensor:
    """Summed over the rollout, and averaged over games. Advantages use GAE, lambda = 1."""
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


class RolloutCollector:
    """One worker's environments and recurrent state, kept between rollouts."""

    def __init__(self, envs: list[Environment], rng: torch.Generator) -> None:
        self.envs, self.rng = envs, rng
        self.memory = torch.zeros(len(envs), MEMORY_SIZE)
        self.scores = [0.0] * len(envs)
        self.lengths = [0] * len(envs)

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
        return views([world.screen() for world in self.envs])

    def _step(self, actions: list[int], finished: list[float]) -> Iterator[tuple[float, bool]]:
        for i, world in enumerate(self.envs):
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
class SharedState:
    """The state that the worker processes share."""

    agent: Agent
    optimizer: torch.optim.Adam
    steps: "Synchronized[int]"
    game_scores: "SimpleQueue[GameScore | ContrastlabError]"
    first_step: int = 0

    def steps_so_far(self) -> int:
        """Reads the step counter without its lock, which a killed worker may still hold."""
        return int(self.steps.get_obj().value)

    def state(self, game_scores: list[GameScore]) -> bytes:
        games = [tuple(outcome) for outcome in game_scores]
        torch.save((self._tensors(), self.steps_so_far(), games), content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> list[GameScore]:
        """Restores a checkpoint in place, since the tensors are in shared memory."""
        tensors, self.first_step, games = torch.load(io.BytesIO(content), weights_only=True)
        self.steps.value = self.first_step
        for ours, saved in zip(self._tensors(), tensors, strict=True):
            ours.copy_(saved)
        return [GameScore(*game) for game in games]

    def _tensors(self) -> list[Tensor]:
        moments = [tensor for state in self.optimizer.state.values() for tensor in state.values()]
        return [*self.agent.state_dict().values(), *moments]


def train_agent(
    make_env: Callable[[], Environment], settings: A3C
) -> tuple[Agent, list[GameScore]]:
    """Train in `settings.workers` processes. Asynchronous, so not reproducible."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        agent = Agent(make_env().action_count).share_memory()

    # Workers forked from a clean server share torch's pages, and inherit no thread pool.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    optimizer = _shared_adam(agent, settings.learning_rate)
    shared = SharedState(agent, optimizer, context.Value("q", 0), context.SimpleQueue())
    workers = [
        context.Process(target=_work, args=(number, shared, make_env, settings), daemon=True)
        for number in range(settings.workers)
    ]

    game_scores: list[GameScore] = []
    with resumable(lambda: shared.state(game_scores)) as stage:
        if stage.saved:
            game_scores += shared.restore(stage.saved)
        _supervise(workers, shared, game_scores, stage, settings.steps)
    # Sort by step only, so that games that ended at the same step keep their order.
    return agent, sorted(game_scores, key=lambda outcome: outcome.step)


def _supervise(
    workers: Sequence[BaseProcess],
    shared: SharedState,
    game_scores: list[GameScore],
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
            game_scores += _drain(shared)
            if any(worker.exitcode for worker in workers):
                break
            stage.save_if_due()
            progress.update(min(shared.steps_so_far(), steps - 1), _recent_scores_text(game_scores))
        game_scores += _drain(shared)
        for worker in workers:
            if worker.exitcode:
                stage.save_if_due(save=True)  # a signal to the whole job may reach a worker first
                raise ContrastlabError(f"an A3C worker died with exit code {worker.exitcode}")
    finally:
        for worker in workers:
            worker.terminate()
    progress.update(steps, _recent_scores_text(game_scores))


def _shared_adam(agent: Agent, learning_rate: float) -> torch.optim.Adam:
    """Returns Adam with its state in shared memory. It would otherwise create it lazily."""
    optimizer = torch.optim.Adam(agent.parameters(), lr=learning_rate, fused=True)
    for parameter in agent.parameters():
        optimizer.state[parameter] = {
            "step": torch.zeros(()).share_memory_(),
            "exp_avg": torch.zeros_like(parameter).share_memory_(),
            "exp_avg_sq": torch.zeros_like(parameter).share_memory_(),
        }
    return optimizer


def _work(
    number: int, shared: SharedState, make_env: Callable[[], Environment], settings: A3C
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves, and then ends the workers
    torch.set_num_threads(1)
    envs = [make_env() for _ in range(settings.emulators)]
    # The seed includes the step, so that a resumed run does not repeat its random numbers.
    seed = np.random.SeedSequence([settings.seed, number, shared.first_step]).generate_state(1)[0]
    player = RolloutCollector(envs, torch.Generator().manual_seed(int(seed)))
    local = Agent(envs[0].action_count)
    parent = multiprocessing.parent_process()

    while shared.steps.value < settings.steps and parent and parent.is_alive():
        local.load_state_dict(shared.agent.state_dict())
        try:
            rollout, finished = player.play(local, settings.rollout)
        except ContrastlabError as error:
            shared.game_scores.put(error)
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
            shared.game_scores.put(GameScore(shared.steps.value, score))


def _drain(shared: SharedState) -> Iterator[GameScore]:
    while not shared.game_scores.empty():
        message = shared.game_scores.get()
        if isinstance(message, ContrastlabError):
            raise message
        yield message


def _recent_scores_text(game_scores: list[GameScore]) -> str:
    scores = [outcome.score for outcome in game_scores[-20:]]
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
