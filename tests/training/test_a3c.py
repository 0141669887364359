import io
import math
from functools import partial
from statistics import fmean

import pytest
import torch

from contrastlab.data.atari.agent import Agent
from contrastlab.data.atari.emulator import Atari
from contrastlab.errors import ContrastlabError
from contrastlab.storage.checkpoints import Interrupted, checkpointing
from contrastlab.training.a3c import Rollout, RolloutCollector, Trainer, a3c_loss, train_agent
from tests.api.test_library import same_weights
from tests.data.toys import Alone, Crash, Signposts
from tests.samples import plan
from tests.training.test_resume import NEVER, terminate


def settings(**changes):
    return plan("paper").settings.a3c.model_copy(update=changes)


@pytest.mark.slow
def test_workers_learn_a_small_task_together():
    chosen = settings(
        steps=8000, workers=2, emulators=4, rollout=10, learning_rate=3e-4, discount=0.5
    )
    agent, outcomes = train_agent(Signposts, chosen)

    scores = [outcome.score for outcome in outcomes]
    assert len(scores) >= 800
    assert fmean(scores[:24]) < 7, "guessing earns 5"
    assert fmean(scores[-50:]) > 9
    world = Signposts()
    for world.side in (0, 1):
        assert agent.greedy([world.screen()]) == [world.side]


@pytest.mark.slow
def test_training_repeats_exactly_even_when_it_is_stopped(tmp_path, monkeypatch):
    chosen, game = settings(steps=900, workers=2, rollout=30), partial(Atari, "breakout", 8)
    whole, scores = train_agent(game, chosen)
    assert scores[0].step < 600, "so that a later game is resumed"

    def stop(trainer, *rollout):
        update(trainer, *rollout)
        if trainer.steps == 630:
            terminate()

    update, path = Trainer.update, tmp_path / "train.checkpoint"
    monkeypatch.setattr(Trainer, "update", stop)
    with pytest.raises(Interrupted), checkpointing(path, NEVER):
        train_agent(game, chosen)
    with checkpointing(path, NEVER):
        resumed, resumed_scores = train_agent(game, chosen)
    assert same_weights(resumed, whole)
    assert resumed_scores == scores


def test_checkpoint_of_the_first_release_is_restored():
    old, new = (Trainer(Agent(2), settings(workers=2)) for _ in range(2))
    torch.save((old._tensors(), 40, [(20, 1.0)]), content := io.BytesIO())
    new.restore(content.getvalue())
    assert torch.equal(new.weights, old.weights)
    assert (new.steps, new.games) == (40, [(20, 1.0)])


def test_loss_worked_by_hand():
    values = torch.tensor([[0.5], [0.0], [1.0]], requires_grad=True)
    rollout = Rollout(
        log_policy=torch.tensor([[[0.25, 0.75]]] * 3).log(),
        values=values,
        actions=torch.tensor([[1], [0], [1]]),
        rewards=torch.tensor([[5.0], [-1.0], [0.0]]),
        ended=torch.tensor([[False], [True], [False]]),
        last_value=torch.tensor([4.0]),
    )
    loss = a3c_loss(rollout, settings(discount=0.5))
    # The 5 is clipped and the end cuts the future off: returns 0.5, -1, 2; advantages 0, -1, 1.
    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    policy = math.log(0.25) - math.log(0.75)
    assert loss.item() == pytest.approx(policy + 0.25 * 2 - 0.01 * 3 * entropy)
    loss.backward()
    assert values.grad.flatten().tolist() == [0, 0.5, -0.5], "only the value term trains the critic"


def test_memory_lasts_across_rollouts_but_not_across_games():
    player, agent = RolloutCollector([Signposts()], torch.Generator()), Agent(2)
    _, finished = player.play(agent, 6)
    assert player.memory.any()
    assert not finished
    rollout, finished = player.play(agent, 4)
    assert not player.memory.any()
    assert rollout.ended.flatten().tolist() == [False, False, False, True]
    assert len(finished) == 1


@pytest.mark.slow
def test_dead_worker_stops_the_training():
    with pytest.raises(ContrastlabError, match="worker died with exit code 7"):
        train_agent(Crash, settings(steps=100, workers=2))


@pytest.mark.slow
def test_divergence_names_the_setting():
    with pytest.raises(ContrastlabError, match=r"lower a3c\.learning_rate"):
        train_agent(Signposts, settings(steps=1000, workers=1, learning_rate=1e30))


@pytest.mark.slow
def test_on_one_core_workers_take_turns_and_train_the_same_agent(tmp_path):
    chosen = settings(steps=400, workers=3)
    together, _ = train_agent(Signposts, chosen)
    in_turn, _ = train_agent(partial(Alone, tmp_path / "busy"), chosen, threads=1)
    torch.testing.assert_close(in_turn.state_dict(), together.state_dict(), rtol=0, atol=0)
