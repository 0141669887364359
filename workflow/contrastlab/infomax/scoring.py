"""Sets a probe its task, and scores its predictions."""

from collections.abc import Sequence

import torch
from sklearn.metrics import accuracy_score, f1_score

from contrastlab.episodes.division import Division
from contrastlab.episodes.episodes import Episodes
from contrastlab.infomax.pool import Pool
from contrastlab.infomax.probe import Predictor, Task
from contrastlab.probe_scores import ProbeScore
from contrastlab.settings.labels import Variable


def task_of(episodes: Episodes, division: Division, variables: Sequence[Variable]) -> Task:
    assert episodes.states is not None
    labels = torch.from_numpy(episodes.states[:, [v.address for v in variables]]).long()
    pools = {name: Pool.of_episodes(division.frames(episodes, name)) for name in division.episodes}
    return Task(variables, labels, pools)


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
