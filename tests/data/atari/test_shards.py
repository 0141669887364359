import pytest

from contrastlab.data.atari.full import write_shard
from contrastlab.data.reader import read_starts
from contrastlab.errors import ContrastlabError
from tests.samples import data_spec


def test_shard_avoids_the_starts_in_earlier_files(tmp_path):
    first, again = tmp_path / "first.h5", tmp_path / "again.h5"
    write_shard(data_spec(), 1, [], first)
    write_shard(data_spec(), 1, [first], again)
    assert len(read_starts(first) | read_starts(again)) == 2 * 4


def test_checkpoint_that_changed_after_planning_is_refused(tmp_path):
    (agent := tmp_path / "pong.tar").write_bytes(b"one")
    job = data_spec(checkpoints={"pong": agent})
    agent.write_bytes(b"two")
    with pytest.raises(ContrastlabError, match="has changed since the build began"):
        write_shard(job, 0, [], tmp_path / "shard.h5", agent)
