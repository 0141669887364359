import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.storage.scores import Score, read_scores, write_scores

SCORES = [Score("authors", "global", 1, "hits1", 100 / 3), Score("described", "local", 5, "mrr", 0)]


def test_round_trip_is_exact(tmp_path):
    write_scores(tmp_path / "scores.csv", SCORES)
    assert read_scores(tmp_path / "scores.csv") == SCORES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scores,1\n", "scores,2\n", "upgrade contrastlab"),
        ("mrr,0,", "mrr,nan,", "not a percentage"),
        ("steps", "stops", "is damaged"),
    ],
)
def test_bad_file_is_named(tmp_path, old, new, message):
    path = tmp_path / "scores.csv"
    write_scores(path, SCORES)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ContrastlabError, match=f"scores.csv.*{message}"):
        read_scores(path)
