"""Scores predictions of RAM bytes."""

from sklearn.metrics import accuracy_score, f1_score

from contrastlab.infomax.classifier import Predictor, Task
from contrastlab.probe_scores import ProbeScore


def score(task: Task, predict: Predictor) -> list[ProbeScore]:
    """Each frame counts once, by 1 / its episode's length: what the benchmark's sampling nears."""
    scores = []
    for split in ("validation", "test"):
        rows, weights, _ = task.pools[split]
        columns = zip(task.labels[rows].T.numpy(), predict(rows).T.numpy(), strict=True)
        for variable, (true, predicted) in zip(task.variables, columns, strict=True):
            by = weights.numpy()
            f1 = f1_score(true, predicted, average="weighted", sample_weight=by, zero_division=0)
            accuracy = accuracy_score(true, predicted, sample_weight=by)
            # Rounded, as a weighted mean of ones can come out just above 1.
            figures = round(float(f1), 9), round(float(accuracy), 9)
            scores.append(ProbeScore(split, variable.name, variable.categories, *figures))
    return scores
