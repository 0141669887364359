"""C-SWM-NCE's loss against loops that are written from docs/methods.md, and its batches."""

from itertools import product
from statistics import fmean

import pytest
import torch

from contrastlab.training.batches import Index
from tests.samples import run_spec, untrained, walker


def recipe(episodes, **settings):
    spec = run_spec("cswm_nce", compute="dense", cswm_nce=settings)
    return untrained(spec, episodes)


def cross_entropy(query, target, candidates, temperature):
    def score(key):
        return (-((query - key) ** 2).sum(1).mean() / temperature).exp()

    return -(score(target) / sum(map(score, candidates))).log().item()


def test_loss_follows_its_definition(float64):
    loss = {"time_aligned_weight": 0.7, "within_episode_weight": 0.2, "temperature": 0.3}
    method = recipe(walker(count=4, steps=3), loss=loss | {"distance_weight": 0.4}).eval()
    code = torch.ones(1, 3, method.model.architecture.slot_size)
    assert torch.equal(method.model.transition(code, torch.tensor([0])), code)
    torch.nn.init.eye_(method.model.transition.node[-1].weight)  # so that predictions differ
    episodes, steps = [2, 0, 3], range(3)
    terms = method.loss(Index(torch.tensor(episodes), torch.zeros(3, dtype=int)), None)

    def state(episode, step):
        return Index(torch.tensor([episode]), torch.tensor([step]))

    def advance(code, episode, step):
        return method.model.transition(code[None], method.data.actions(state(episode, step)))[0]

    code = {key: method.encode(state(*key))[0][0] for key in product(episodes, range(4))}
    one_step, rollout = {}, {}
    for e, t in product(episodes, steps):
        one_step[e, t] = advance(code[e, t], e, t)
        rollout[e, t] = advance(rollout[e, t - 1] if t else code[e, 0], e, t)

    def slow_loss(predicted, e, t):
        guess, true = predicted[e, t], code[e, t + 1]
        among_all = cross_entropy(guess, true, code.values(), 0.3)
        forward = cross_entropy(guess, true, [code[f, t + 1] for f in episodes], 0.3)
        backward = cross_entropy(true, guess, [predicted[f, t] for f in episodes], 0.3)
        within = cross_entropy(guess, true, [code[e, u] for u in range(4)], 0.3)
        distance = ((guess - true) ** 2).sum(1).mean().item()
        return among_all + 0.7 * (forward + backward) / 2 + 0.2 * within + 0.4 * distance

    for name, predicted in [("one_step", one_step), ("rollout", rollout)]:
        expected = fmean(slow_loss(predicted, *key) for key in predicted)
        assert terms[name].item() == pytest.approx(expected)


def test_batches_are_stretches_of_distinct_episodes():
    method = recipe(walker(count=7, steps=12), batch_episodes=3, updates={"full_atari": 40})
    batches = method.batches(method.updates, torch.Generator())
    assert [len(set(batch.episode.tolist())) for batch in batches] == [3] * 40
    assert {step for batch in batches for step in batch.step.tolist()} == {0, 1, 2}
