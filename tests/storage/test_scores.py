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
        ("scores,2\n", "scores,3\n", "upgrade contrastlab"),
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


@pytest.mark.parametrize(("described", "shown"), [(1, 1), (97, 100)])
def test_perfect_score_of_version_1_is_shown_only_if_ties_did_not_earn_it(
    tmp_path, described, shown
):
    (path := tmp_path / "old.csv").write_text(
        "protocol,scope,steps,metric,value,no_change,tied,format,version\n"
        "authors,global,10,hits1,100,2,0,contrastlab.scores,1\n"
        f"described,global,10,hits1,{described},2,0,contrastlab.scores,1\n"
    )
    first = read_scores(path)[0]
    assert (first.protocol, first.value, first.tied) == ("authors", shown, 100 * (shown == 1))
