import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from torch.nn.functional import cross_entropy
from torch.optim.lr_scheduler import ReduceLROnPlateau

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.games import Variable
from contrastlab.config.sections import DEFAULT_COMPUTE
from contrastlab.evaluation.classifiers import ProbeTask, new_head
from contrastlab.evaluation.probes import fit_probes, majority, score_predictions
from contrastlab.evaluation.supervised import fit_supervised
from contrastlab.jobs.specs import SupervisedSpec
from contrastlab.training.batches import FrameSampler


def task(labels, train, validation, test):
    variables = [Variable(name=f"v{n}", address=n, categories=()) for n in range(labels.shape[1])]
    splits = {"train": train, "validation": validation, "test": test}
    return ProbeTask(
        variables, labels, {name: FrameSampler.by_episode(e) for name, e in splits.items()}
    )


def probe_alone(task, number, features, schedule, seed):
    """The benchmark's recipe for one variable, written out."""
    head, labels = new_head(task.variables[number], 8, seed), task.labels[:, number]
    adam = torch.optim.Adam(head.parameters(), schedule.learning_rate, eps=1e-5)
    plateau = ReduceLROnPlateau(adam, "max", factor=0.2, patience=5, min_lr=1e-5)
    rng, (rows, weights, _) = torch.Generator().manual_seed(seed), task.pools["validation"]
    best, kept = -1, 0
    for epoch in range(1, schedule.epochs + 1):
        for batch in task.pools["train"].batches(schedule.batch_size, rng):
            adam.zero_grad()
            cross_entropy(head(features[batch]), labels[batch]).backward()
            adam.step()
        predicted = head(features).argmax(1)
        accuracy = round(np.average(predicted[rows] == labels[rows], weights=weights), 12)
        plateau.step(accuracy)
        if accuracy > best:
            best, kept, result = accuracy, epoch, (predicted, adam.param_groups[0]["lr"])
        if epoch - kept == schedule.patience:
            break
    return kept, *result


@pytest.mark.usefixtures("float64")
def test_batched_probe_equals_separate_probes():
    features = torch.randn(500, 8)
    easy, hard = (features[:, 0] > 0).long(), (2 * features[:, 1] + 9).round().long().clamp(0)
    noisy = (features[:, 2:5] + torch.randn(500, 3)).argmax(1)
    labels = torch.stack([easy, hard, torch.randint(5, (500,)), noisy, hard // 2], 1)
    whole = task(labels, [range(99), range(99, 320)], [range(320, 350), range(350, 450)], [[450]])
    schedule = EarlyStoppingTraining(epochs=60, batch_size=32, learning_rate=0.05, patience=10)
    predict, fit = fit_probes(whole, features, schedule, seed=3)

    alone = [probe_alone(whole, number, features, schedule, 3) for number in range(5)]
    kept, predicted, rates = zip(*alone, strict=True)
    assert fit.kept_epochs == list(kept)
    assert torch.equal(predict(torch.arange(500)), torch.stack(predicted, 1))
    assert len(set(kept)) > 2, "the variables must stop at different times"
    assert len(set(rates)) > 1, "and a plateau must have lowered a rate"
    assert fit.steps == 10 * min(max(kept) + 10, 60)


def test_frames_count_by_one_over_their_episodes_length():
    true, predicted = torch.tensor([[0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 0, 2]])
    episodes = [range(4), range(4, 6)]
    scores = score_predictions(
        task(true[:, None], [[0]], [[0]], episodes), lambda rows: predicted[rows, None]
    )
    assert [(s.split, s.f1) for s in scores[:1]] == [("validation", 1)]
    # The second episode's frames count twice. The classes' F1 are 4/7, 2/5 and 1.
    assert scores[1].f1 == pytest.approx((3 * 4 / 7 + 3 * 2 / 5 + 2) / 8)
    assert scores[1].accuracy == 5 / 8
    sampled = [0, 1, 2, 3, 4, 4, 5, 5]
    assert scores[1].f1 == pytest.approx(
        f1_score(true[sampled], predicted[sampled], average="weighted")
    )


def test_majority_is_that_of_the_training_frames():
    labels = torch.tensor([[7, 7, 3, 3, 3, 3], [1, 2, 2, 0, 0, 0]]).T
    predict = majority(task(labels, [range(3)], [[3]], [[4, 5]]))
    assert predict(torch.tensor([4, 5])).tolist() == [[7, 2], [7, 2]]


def test_supervised_encoder_learns_where_a_bar_is():
    places = torch.randint(4, (120,))
    frames = torch.zeros(120, 1, 210, 160, dtype=torch.uint8)
    for frame, place in zip(frames, places, strict=True):
        frame[..., 40 * place : 40 * place + 20] = 255
    bars = task(places[:, None], [range(80)], [range(80, 100)], [range(100, 120)])
    schedule = EarlyStoppingTraining(epochs=8, batch_size=8, learning_rate=3e-3, patience=15)
    job = SupervisedSpec(splits="", channels=2, training=schedule, arithmetic=DEFAULT_COMPUTE)
    method, _ = fit_supervised(job, bars, frames, 0, torch.device("cpu"))
    assert [s.f1 for s in score_predictions(bars, method.predict)] == [1, 1]
