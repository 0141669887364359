"""What must hold for any input, tried on seeded random ones."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
import yaml

from contrastlab.config.schema import Settings
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_parts
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.ranking import score_codes
from contrastlab.methods.cswm import derangement
from contrastlab.pipeline.build import Build
from contrastlab.training import negatives
from contrastlab.training.batches import Index, Shape
from tests.samples import ROOT

ODD_VALUES = [
    0,
    1,
    3,
    -1,
    0.5,
    10**30,
    float("nan"),
    True,
    None,
    "",
    "1e2",
    "5e-4",
    "false",
    "pong",
]
ODD_VALUES += ["a\nb", "٣", [], [2], [[1]], ["x", 1], {}, {"x": 1}, {1: None}]


@pytest.fixture(params=range(20))
def rng(request):
    return np.random.default_rng(request.param)


def keys(tree):
    for key, value in tree.items():
        yield [key]
        if isinstance(value, dict):
            yield from ([key, *rest] for rest in keys(value))


@pytest.mark.slow
def test_any_value_at_any_key_is_planned_or_refused_in_a_line(rng):
    known, refusals = list(keys(yaml.safe_load((ROOT / "config.yaml").read_text()))), []
    for _ in range(8):
        given = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        for key in reversed(known[rng.integers(len(known))]):
            given = {key: given}
        try:
            settings = Build({"preset": "smoke"} | given).settings
        except ContrastlabError as error:
            refusals.append(str(error))
        else:
            assert Settings.model_validate_json(settings.model_dump_json()) == settings
    assert all("\n" not in refusal for refusal in refusals)


def test_negatives_lie_in_the_data_and_are_never_the_positive(rng):
    shape, size = Shape(*rng.integers(2, 9, 2).tolist()), int(rng.integers(2, 200))
    generator = torch.Generator().manual_seed(int(rng.integers(1000)))
    rows = torch.from_numpy(rng.integers(shape.episodes * shape.steps, size=size))
    batch = Index.of_rows(rows, shape.steps)

    aligned = negatives.time_aligned(batch, shape, generator)
    within, mixed = (negatives.episodic(batch, shape, generator, b) for b in (1, rng.random()))
    for drawn in (aligned, within, mixed):
        assert set(drawn.episode.tolist()) <= set(range(shape.episodes))
        assert set(drawn.step.tolist()) <= set(range(shape.steps))
    assert torch.equal(aligned.step, batch.step)
    assert torch.equal(within.episode, batch.episode)
    for drawn in (aligned, within, mixed):
        assert ((drawn.episode != batch.episode) | (drawn.step != batch.step)).all()
    assert sorted(derangement(size, generator).tolist()) == list(range(size))


def test_ranking_depends_on_distances_alone(rng):
    count, size = rng.integers(2, 30), rng.integers(1, 5)
    # Small whole numbers, so that ties are many and exact.
    codes, predictions = rng.integers(3, size=(2, count, 4, size)).astype(float)

    def scored(true, predicted):
        return {s.key: s.value for s in score_codes(true, predicted, None, [1, 3], count, False)}

    scores, order = scored(codes, predictions), rng.permutation(count)
    assert scored(2 * codes[order] + 7, 2 * predictions[order] + 7) == pytest.approx(scores)
    for steps in (1, 3):  # one query at a time, where a tie is a miss
        ranks = []
        for own, query in enumerate(codes[:, steps]):
            distances = [sum((query - other) ** 2) for other in predictions[:, steps]]
            ranks.append(sum(distance <= distances[own] for distance in distances))
        expected = {"hits1": ranks.count(1) / count, "mrr": np.mean(1 / np.array(ranks))}
        for metric, share in expected.items():
            assert scores["authors", "global", steps, metric] == pytest.approx(100 * share)
    apart = rng.normal(size=codes.shape)
    assert set(scored(apart, apart).values()) == {100}


def test_episodes_come_back_whole_however_they_are_cut(rng, tmp_path):
    stack, shape = int(rng.integers(1, 4)), rng.integers(1, [4, 150, 150])
    lengths = rng.integers(stack, 30, size=rng.integers(1, 12))
    total, count = lengths.sum(), int(rng.integers(1, 300))
    episodes = Episodes(
        frames=rng.integers(256, size=(total, *shape), dtype=np.uint8),
        actions=rng.integers(count, size=total),
        states=rng.normal(size=(total, 3)),
        lengths=lengths,
        action_count=count,
        stack=stack,
        newest_first=bool(rng.integers(2)),
        details={"warmup": rng.integers(99, size=len(lengths))},
        about={"note": chr(rng.integers(1, 0xD000))},
    )
    episodes = replace(episodes, states=None) if rng.integers(2) else episodes
    write_episodes(whole := tmp_path / "whole.h5", [episodes])
    write_episodes(joined := tmp_path / "joined.h5", read_parts(whole, int(rng.integers(1, 5))))
    np.testing.assert_equal(asdict(read_episodes(joined)), asdict(episodes))
