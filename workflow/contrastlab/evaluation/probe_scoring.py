"""Scores predicted labels by F1 and accuracy, beside those of the majority class."""

from functools import partial

from sklearn.metrics import accuracy_score, f1_score
from torch import Tensor

from contrastlab.evaluation.classifiers import Predictor, ProbeTask
from contrastlab.evaluation.encoding import tied_pairs
from contrastlab.storage.scores import ProbeScore


def majority(task: ProbeTask) -> Predictor:
    """The commonest label of the training frames."""
    commonest = task.labels[task.pools["train"].rows].mode(0).values
    return lambda rows: commonest.expand(len(rows), -1)


def score_predictions(
    task: ProbeTask, predict: Predictor, features: Tensor | None = None
) -> list[ProbeScore]:
    """Weights each frame by 1 / its episode's length, as Anand et al.'s sampling does on average.

    If `features` are given, they are checked for representation collapse.
    """
    scores = []
    tied = 0 if features is None else tied_pairs(features.cpu()[task.pools["test"].rows].numpy())
    for split in ("validation", "test"):
        rows, weights, _ = task.pools[split]
        by = weights.numpy()
        f1 = partial(f1_score, average="weighted", sample_weight=by, zero_division=0)
        columns = [x.T.numpy() for x in (task.labels[rows], predict(rows), majority(task)(rows))]
        for variable, true, predicted, commonest in zip(task.variables, *columns, strict=True):
            accuracy = accuracy_score(true, predicted, sample_weight=by)
            # Rounded, as a weighted mean of ones can come out just above 1.
            probe_f1, probe_accuracy, majority_f1 = (
                round(float(x), 9) for x in (f1(true, predicted), accuracy, f1(true, commonest))
            )
            scores.append(
                ProbeScore(
                    split,
                    variable.name,
                    variable.categories,
                    probe_f1,
                    probe_accuracy,
                    majority_f1,
                    tied,
                )
            )
    return scores
