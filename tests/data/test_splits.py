import math

import numpy as np
import pytest

from contrastlab.config.games import Variable
from contrastlab.data.episodes import Episodes
from contrastlab.data.splits import SPLITS_FORMAT, choose_splits, divide, read_splits
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.frames import SPLIT_PERCENTS
from contrastlab.jobs.specs import SplittingSpec
from contrastlab.storage.files import write_json

VARIABLES = [Variable(name=name, address=n, categories=("a",)) for n, name in enumerate("xyz")]


def episodes_of(lengths):
    """Every frame is different. x takes 2 values equally, y is mostly 0, and z is constant."""
    numbers = np.arange(sum(lengths))
    return Episodes(
        frames=numbers.astype(np.uint16).view(np.uint8).reshape(-1, 1, 1, 2),
        actions=np.zeros_like(numbers),
        states=np.stack([numbers % 2, numbers % 4 == 0, 0 * numbers], 1).astype(np.uint8),
        lengths=np.array(lengths),
        action_count=1,
    )


def job_of(purpose="probing", **changes):
    job = {"data": "pong", "percents": SPLIT_PERCENTS[purpose], "min_frames": 4, "seed": 0}
    job |= {"variables": VARIABLES, "min_entropy": 0.6 if purpose == "probing" else None}
    return SplittingSpec(**job | changes)


def divided(episodes, purpose="probing", **changes):
    def read(spans):
        return (episodes.frames[span] for span in spans)

    return divide(job_of(purpose, **changes), episodes, read, "the.setting")


@pytest.mark.parametrize(
    ("purpose", "count", "sizes"),
    [
        ("probing", 100, [70, 10, 20]),
        ("probing", 8, [5, 1, 2]),
        ("probing", 3, [1, 1, 1]),
        ("pretraining", 100, [80, 20]),
        ("pretraining", 2, [1, 1]),
    ],
)
def test_each_long_episode_is_in_one_split(purpose, count, sizes):
    division = divided(episodes_of([4, 3] * count), purpose)
    splits = list(division.episodes.values())
    assert [len(split) for split in splits] == sizes
    assert sorted(n for split in splits for n in split) == list(range(0, 2 * count, 2))
    assert division.too_short == count


def test_episodes_are_shuffled_by_the_seed():
    first, again, second = (divided(episodes_of([4] * 30), seed=s).episodes for s in (0, 0, 1))
    assert first == again != second


def test_variables_of_low_entropy_over_the_kept_frames_are_dropped():
    episodes = episodes_of([4, 4, 4, 3])
    episodes.states[-3:, 2] = [1, 2, 3]
    division = divided(episodes)
    assert division.entropies == pytest.approx({"x": math.log(2), "y": 0.5623, "z": 0}, abs=1e-4)
    assert division.variables == VARIABLES[:1]


def test_test_frames_seen_in_another_split_are_left_out(tmp_path):
    episodes = episodes_of([8, 8, 8])
    train, validation, test = (8 * split[0] for split in divided(episodes).episodes.values())
    copies = {test + 1: train, test + 2: validation + 5, test + 4: test + 3, validation: train + 1}
    episodes.frames[list(copies)] = episodes.frames[list(copies.values())]
    write_json(tmp_path / "splits.json", SPLITS_FORMAT, divided(episodes).model_dump(mode="json"))
    division = read_splits(tmp_path / "splits.json")
    assert division.frames(episodes, "test") == [[test + n for n in (0, 3, 4, 5, 6, 7)]]
    assert division.frames(episodes, "validation") == [list(range(validation, validation + 8))]


def test_too_few_episodes_names_the_setting():
    message = r"2 of its 3 have 4 frames or more \(the longest has 9\).*Lower the\.setting"
    with pytest.raises(ContrastlabError, match=message):
        divided(episodes_of([9, 4, 2]))


@pytest.mark.parametrize(("short", "warned"), [(10, False), (40, True)])
def test_keeping_few_frames_is_warned_of(tmp_path, caplog, short, warned):
    write_episodes(tmp_path / "episodes.h5", [episodes_of([4] * 3 + [3] * short)])
    choose_splits(job_of(), tmp_path / "episodes.h5", "the.setting", tmp_path / "splits.json")
    assert ("only 12 of 132 frames" in caplog.text) == ("the.setting" in caplog.text) == warned


@pytest.mark.parametrize(
    ("blanked", "changes", "message"),
    [
        ("states", {}, "labels of pong never vary"),
        ("frames", {}, "every test frame of pong also occurs"),
        ("actions", {"min_entropy": 3}, "lower bvsdim.data.min_entropy"),
    ],
)
def test_data_that_cannot_be_probed_is_refused(blanked, changes, message):
    episodes = episodes_of([4, 4, 4])
    getattr(episodes, blanked)[:] = 0
    with pytest.raises(ContrastlabError, match=message):
        divided(episodes, **changes)
