import pytest
import torch

from contrastlab.config.sections import Training
from contrastlab.errors import ContrastlabError
from contrastlab.training.batches import EpochSampler
from contrastlab.training.loop import Stage, train_stage
from contrastlab.training.state import Learner, adam


def run(loss_at_step, rows, epochs, batch_size):
    """Train a weight whose gradient is always 1, so that Adam lowers it by 0.1 a step."""
    module, batches = torch.nn.Linear(1, 1, bias=False), []
    torch.nn.init.zeros_(module.weight)

    def objective(batch):
        batches.append(batch.tolist())
        return {"loss": (module.weight - module.weight.detach()).sum() + loss_at_step(len(batches))}

    settings = Training(epochs=epochs, batch_size=batch_size, learning_rate=0.1)
    shuffled = EpochSampler.shuffled(rows, settings, torch.Generator().manual_seed(0))
    result = train_stage(Stage("", [Learner(module, adam(module, 0.1))], objective, shuffled))
    return result, module.weight.item(), batches


def test_each_epoch_is_a_new_shuffle_that_keeps_its_short_batch():
    result, _, batches = run(float, rows=10, epochs=2, batch_size=4)
    assert [len(batch) for batch in batches] == [4, 4, 2] * 2
    first, second = ([row for batch in batches[i : i + 3] for row in batch] for i in (0, 3))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
    assert result.epoch_losses == [2, 5]


def test_epoch_of_lowest_loss_is_kept():
    result, weight, _ = run(lambda step: abs(step - 3.5), rows=4, epochs=4, batch_size=2)
    assert (result.steps, result.kept_epochs) == (8, [2])
    assert weight == pytest.approx(-0.4)


def test_long_curve_is_averaged_down():
    result, _, _ = run(float, rows=2000, epochs=1, batch_size=2)
    assert len(result.curve) == 200
    assert (result.curve[0], result.curve[-1]) == ((5, "loss", 3), (1000, "loss", 998))


def test_loss_that_is_not_finite_stops_the_run():
    with pytest.raises(ContrastlabError, match="not finite by step 3"):
        run(lambda step: float("nan") if step == 3 else 1, rows=4, epochs=4, batch_size=2)


def test_each_learner_stops_by_itself_and_returns_to_its_best_epoch():
    modules = [torch.nn.Linear(1, 1, bias=False) for _ in range(2)]
    starts = [module.weight.item() for module in modules]
    learners = [Learner(module, adam(module, 0.1), best="max", patience=2) for module in modules]
    results = iter([[5, 1], [5, 2], [4, 3], [2], [3]])  # an equal result is no gain

    def objective(_):
        return {"loss": sum(module.weight.sum() for module in modules)}

    result = train_stage(
        Stage("", learners, objective, EpochSampler(9, 1, lambda: [None]), lambda: next(results))
    )
    assert (result.steps, result.kept_epochs) == (5, [1, 3])
    moved = [module.weight.item() - start for module, start in zip(modules, starts, strict=True)]
    assert moved == pytest.approx([-0.1, -0.3], abs=1e-5)
