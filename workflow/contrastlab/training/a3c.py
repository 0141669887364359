"""A3C (Mnih et al., 2016): workers play side by side, and take turns to update one agent."""

import io
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.machine import START_METHOD
from contrastlab.config.sections import A3C
from contrastlab.data.atari.agent import AGENT, MEMORY_SIZE, Agent, views
from contrastlab.data.atari.emulator import Atari
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import AgentSpec
from contrastlab.progress import Progress
from contrastlab.storage.checkpoints import resumable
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
        self.actions = [bytearray() for _ in envs]
        """Of each game so far. Playing them again restores the emulator."""
        self.was_reset = [False] * len(envs)

    def state(self) -> bytes:
        actions = [torch.from_numpy(np.array(taken)) for taken in self.actions]
        state = self.rng.get_state(), self.memory, actions, self.was_reset
        torch.save(state, content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> None:
        rng, self.memory, actions, self.was_reset = torch.load(
            io.BytesIO(content), weights_only=True
        )
        self.rng.set_state(rng)
        self.actions = [bytearray(taken.tolist()) for taken in actions]
        for i, world in enumerate(self.envs):
            if self.was_reset[i]:
                world.reset()
            self.scores[i] = sum(map(world.step, self.actions[i]), 0.0)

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
            self.actions[i].append(actions[i])
            ended = world.over() or len(self.actions[i]) >= LONGEST_GAME
            if ended:
                finished.append(self.scores[i])
                self.scores[i], self.actions[i], self.was_reset[i] = 0.0, bytearray(), True
                world.reset()
            yield reward, ended


class Trainer:
    """Applies the workers' gradients in a fixed order, so that training repeats exactly."""

    def __init__(self, agent: Agent, settings: A3C) -> None:
        self.agent, self.settings, self.steps, self.turn = agent, settings, 0, 0
        self.games: list[GameScore] = []
        self.optimizer = torch.optim.Adam(agent.parameters(), settings.learning_rate, fused=True)
        for weight in agent.parameters():  # which Adam would create only at its first step
            zeros = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[weight] = {"step": torch.zeros(()), **zeros}
        self.weights = self._flat().repeat(settings.workers, 1).share_memory_()
        """Those that each worker plays its present rollout with."""
        self.gradients = torch.zeros_like(self.weights).share_memory_()
        self.players: list[bytes | None] = [None] * settings.workers
        """Each worker's state at the start of that rollout."""

    def update(self, scores: list[float], player: bytes) -> None:
        """Takes the rollout of the worker whose turn it is."""
        for weight, gradient in _shaped(self.gradients[self.turn], self.agent):
            weight.grad = gradient
        self.optimizer.step()
        self.steps += self.settings.rollout * self.settings.emulators
        self.games += [GameScore(self.steps, score) for score in scores]
        self.weights[self.turn], self.players[self.turn] = self._flat(), player
        self.turn = (self.turn + 1) % self.settings.workers

    def state(self) -> bytes:
        games, workers = list(map(tuple, self.games)), (self.weights, self.players, self.turn)
        torch.save((self._tensors(), self.steps, games, *workers), content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> None:
        tensors, self.steps, games, *workers = torch.load(io.BytesIO(content), weights_only=True)
        for ours, saved in zip(self._tensors(), tensors, strict=True):
            ours.copy_(saved)
        self.games = [GameScore(*game) for game in games]
        # The first release stored no workers, which then start new games.
        self.weights[:], self.players, self.turn = workers or (self._flat(), self.players, 0)

    def _flat(self) -> Tensor:
        return torch.cat([weight.detach().flatten() for weight in self.agent.parameters()])

    def _tensors(self) -> list[Tensor]:
        moments = [tensor for state in self.optimizer.state.values() for tensor in state.values()]
        return [*self.agent.state_dict().values(), *moments]


def _shaped(flat: Tensor, agent: Agent) -> Iterator[tuple[Tensor, Tensor]]:
    """Pairs each of the agent's weights with its part of `flat`."""
    weights = list(agent.parameters())
    for weight, part in zip(weights, flat.split([one.numel() for one in weights]), strict=True):
        yield weight, part.view_as(weight)


def train_agent(
    make_env: Callable[[], Environment], settings: A3C, threads: int | None = None
) -> tuple[Agent, list[GameScore]]:
    """Trains in `settings.workers` processes, of which `threads` are busy at a time."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        trainer = Trainer(Agent(make_env().action_count), settings)
    with resumable(trainer.state) as stage:
        if stage.saved:
            trainer.restore(stage.saved)
        progress = Progress("step", settings.steps)
        progress.first = trainer.steps
        with _workers(trainer, make_env, threads or settings.workers) as workers:
            while trainer.steps < settings.steps:
                stage.save_if_due()
                worker, pipe = workers[trainer.turn]
                try:
                    if pipe.poll(0.2):
                        if isinstance(message := pipe.recv(), ContrastlabError):
                            raise message
                        trainer.update(*message)
                        pipe.send(None)
                except (EOFError, ConnectionError):
                    stage.save_if_due(save=True)  # a signal to the job may reach a worker first
                    worker.join()
                    raise ContrastlabError(
                        f"an A3C worker died with exit code {worker.exitcode}"
                    ) from None
                progress.update(
                    min(trainer.steps, settings.steps), _recent_scores_text(trainer.games)
                )
    return trainer.agent, trainer.games


@contextmanager
def _workers(
    trainer: Trainer, make_env: Callable[[], Environment], threads: int
) -> Iterator[list[tuple[BaseProcess, Connection]]]:
    # Workers forked from a clean server share torch's pages, and inherit no thread pool.
    context: Any = multiprocessing.get_context(START_METHOD)
    context.set_forkserver_preload([__name__])
    workers: list[tuple[BaseProcess, Connection]] = []
    cores = context.Semaphore(threads)
    try:
        for number, player in enumerate(trainer.players):
            ours, theirs = context.Pipe()
            seed = np.random.SeedSequence([trainer.settings.seed, number, trainer.steps])
            shared = trainer.weights[number], trainer.gradients[number]
            first = int(seed.generate_state(1)[0]), player
            arguments = theirs, cores, *shared, make_env, trainer.settings, *first
            (worker := context.Process(target=_work, args=arguments, daemon=True)).start()
            workers.append((worker, ours))
            theirs.close()
        yield workers
    finally:
        for process, _ in workers:
            process.terminate()


def _work(
    pipe: Connection,
    cores: Semaphore,
    weights: Tensor,
    gradients: Tensor,
    make_env: Callable[[], Environment],
    settings: A3C,
    seed: int,
    saved: bytes | None,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves, and then ends the workers
    torch.set_num_threads(1)
    with cores:
        envs = [make_env() for _ in range(settings.emulators)]
        player = RolloutCollector(envs, torch.Generator().manual_seed(seed))
        if saved:
            player.restore(saved)
        agent = Agent(envs[0].action_count)
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            with cores:
                for weight, latest in _shaped(weights, agent):
                    weight.detach().copy_(latest)
                try:
                    rollout, finished = player.play(agent, settings.rollout)
                except ContrastlabError as error:
                    pipe.send(error)
                    return
                agent.zero_grad()
                a3c_loss(rollout, settings).backward()
                torch.nn.utils.clip_grad_norm_(agent.parameters(), settings.max_gradient_norm)
                for weight, gradient in _shaped(gradients, agent):
                    gradient.copy_(weight.grad)  # type: ignore[arg-type]
            pipe.send((finished, player.state()))
            pipe.recv()


def _recent_scores_text(game_scores: list[GameScore]) -> str:
    scores = [outcome.score for outcome in game_scores[-20:]]
    return f"mean score {fmean(scores):.1f} in the last {len(scores)} games" if scores else ""


def write_agent(spec: AgentSpec, out: Path, threads: int | None = None) -> None:
    """Job: trains the agent that plays one game's warm-up."""
    torch.set_num_threads(1)  # per worker
    record = RunRecord(torch.device("cpu"))
    agent, games = train_agent(partial(Atari, spec.game, spec.frame_skip), spec.a3c, threads)
    write_csv(out.with_name("curve.csv"), GameScore._fields, games)
    content = {"settings": spec.model_dump(mode="json"), **record.finish()}
    write_json(out.with_name("run.json"), RUN, content)
    save_weights(out, AGENT, agent)
