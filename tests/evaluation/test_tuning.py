import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.tuning import choose
from contrastlab.storage.files import write_json
from contrastlab.storage.scores import CHOICE, Score, read_choice, write_scores
from tests.samples import build_of


def test_best_mean_wins_and_a_collapsed_candidate_does_not(tmp_path):
    planned = build_of(table2={"batch_sizes": [8, 16]}, tuning={"seeds": [1000, 1001]})
    job = planned.graph.specs[planned.outputs["table2"].rows[0].tuning]
    files = [tmp_path / f"{number}.csv" for number in range(8)]
    # Two seeds a candidate: collapsed, lucky once, steady, poor.
    for path, value in zip(files, [5, 5, 60, 10, 40, 42, 20, 20], strict=True):
        authors = Score("authors", "global", 10, "mrr", 100 if value == 5 else value)
        write_scores(path, [authors, Score("described", "global", 10, "mrr", value)])

    write_json(tmp_path / "choice.json", CHOICE, choice := choose(job, files))
    assert read_choice(tmp_path / "choice.json") == (16, 5e-4)
    assert [candidate["score"] for candidate in choice["candidates"]] == [5, 35, 41, 20]


def test_damaged_choice_is_named(tmp_path):
    (tmp_path / "choice.json").write_text("[")
    with pytest.raises(ContrastlabError, match=r"choice\.json is damaged"):
        read_choice(tmp_path / "choice.json")
