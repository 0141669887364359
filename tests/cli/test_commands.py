import json
from pathlib import Path

import numpy as np
import pytest
import torch

from contrastlab.cli import main
from contrastlab.data.writer import write_episodes
from contrastlab.evaluation.ranking import score_model
from contrastlab.interface.model_files import load_model, save_model
from tests.samples import ORACLE, walker, write_authors_layout


def authors_weights(name="step_medium_1"):
    oracle = np.load(ORACLE / f"{name}.npz")
    names = [name for name in oracle if name.startswith("weights/")]
    return {name.removeprefix("weights/"): torch.from_numpy(oracle[name]) for name in names}


@pytest.fixture
def rank(tmp_path, monkeypatch, capsys):
    """Runs the command beside a model and episodes in each layout: (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    torch.save(authors_weights(), "theirs.pt", _use_new_zipfile_serialization=False)
    save_model(Path("ours.pt"), load_model(Path("theirs.pt")))
    write_episodes(Path("ours.h5"), [walker()])
    write_authors_layout("theirs.h5", walker())
    return lambda *arguments: (main(["rank", *arguments]), *capsys.readouterr())


@pytest.mark.parametrize("model", ["ours.pt", "theirs.pt"])
@pytest.mark.parametrize("episodes", ["ours.h5", "theirs.h5"])
def test_json_is_the_authors_protocol_for_files_of_either_kind(rank, model, episodes):
    status, out, _ = rank(model, episodes, "--json")
    scores = score_model(
        load_model(Path("ours.pt")), [walker()], [1, 5, 10], pool=12, forgive=False
    )
    value = {
        (score.scope, score.steps, score.metric): round(score.value, 2)
        for score in scores
        if score.protocol == "authors"
    }
    assert status == 0
    assert json.loads(out) == [
        {
            "steps": steps,
            "hits1": value["global", steps, "hits1"],
            "mrr": value["global", steps, "mrr"],
            "hits1_local": value["local", steps, "hits1"],
        }
        for steps in (1, 5, 10)
    ]


def test_forgiving_duplicates_raises_hits_and_leaves_mrr(rank):
    one_state = walker()
    one_state.states[:] = 0
    write_episodes(Path("same.h5"), [one_state])
    strict, lenient = (
        json.loads(rank("ours.pt", "same.h5", "--json", *flag)[1])[0]
        for flag in ([], ["--forgive-duplicates"])
    )
    assert strict["hits1"] < lenient["hits1"] == lenient["hits1_local"] == 100
    assert strict["mrr"] == lenient["mrr"]


@pytest.mark.parametrize(("count", "note"), [(12, "pools of 12"), (103, "last 3 fill no pool")])
def test_odd_pools_are_pointed_out(rank, count, note):
    write_episodes(Path("short.h5"), [walker(count, steps=5)])
    _, out, err = rank("ours.pt", "short.h5")
    assert [line.split()[0] for line in out.splitlines()] == ["Steps", *["1", "5"] * 3]
    assert note in err


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark"),)


def test_code_in_a_model_file_is_never_run(rank):
    torch.save({"weights": LeavesAMark()}, "code.pt")
    status, _, err = rank("code.pt", "ours.h5")
    assert status == 1
    assert "code in a file is never run" in err
    assert not Path("mark").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([1, 2], "does not hold a state dict"),
        ({"fc.weight": torch.ones(1)}, "is not a C-SWM"),
        ({"format": "contrastlab.model", "version": 5, "weights": {}}, "upgrade contrastlab"),
        (authors_weights() | {"obj_encoder.fc2.bias": torch.ones(3)}, "has shape (3,), not (32,)"),
        (authors_weights() | {"obj_encoder.fc2.bias": torch.ones(32) / 0}, "is not finite"),
        (authors_weights() | {"obj_extractor.cnn1.weight": torch.ones(2, 3, 7, 7)}, "kernel size"),
    ],
)
def test_bad_model_gets_one_line(rank, content, message):
    torch.save(content, "bad.pt")
    status, out, err = rank("bad.pt", "ours.h5", "--json")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "bad.pt" in err
    assert message in err


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "module._orig_mod."])
def test_weights_of_a_wrapped_model_are_read(rank, prefix):
    torch.save({prefix + name: one for name, one in authors_weights().items()}, "wrapped.pt")
    assert rank("wrapped.pt", "ours.h5") == rank("theirs.pt", "ours.h5")


def test_authors_flag_that_copies_the_action_is_asked_for_and_kept(rank):
    torch.save(authors_weights("step_small_5"), "grid.pt")
    write_episodes(Path("four.h5"), [walker(stack=1)])
    assert "the episodes have 4 actions, and the file does not say" in rank("grid.pt", "four.h5")[2]
    assert rank("grid.pt", "four.h5", "--copy-action")[0] == 0
    save_model(Path("kept.pt"), load_model(Path("grid.pt"), copy_action=True))
    code, action = torch.zeros(1, 5, 2), torch.tensor([2])
    for name, slots in [("kept.pt", 5), ("grid.pt", 1)]:
        inputs = load_model(Path(name)).transition.node_inputs(code, action)
        assert inputs[0, :, 2:].sum(0).tolist() == [0, 0, slots, 0]


def test_authors_model_that_ignores_actions_is_read(rank):
    weights, name = authors_weights(), "transition_model.node_mlp.0.weight"
    size = len(weights["obj_encoder.fc3.bias"])
    torch.save(weights | {name: weights[name][:, :size]}, "balls.pt")
    model, code = load_model(Path("balls.pt")), torch.rand(2, 1, size)
    assert torch.equal(*(model.predict(code, torch.tensor([n, n])) for n in (0, 3)))
    assert rank("balls.pt", "ours.h5")[0] == 0


def test_swapped_and_missing_files_are_named(rank):
    assert "ours.h5 is " in rank("ours.h5", "ours.pt")[2]
    assert "absent.h5 does not exist" in rank("ours.pt", "absent.h5")[2]


def test_status_of_a_paper_lists_the_outputs_that_have_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["status", "bvsdim", "--json", "--config", "preset=smoke"]) == 0
    listed = {name.removeprefix("bvsdim/") for name in json.loads(capsys.readouterr().out)}
    assert listed == {"table1", "table2", "table3", "table4", "games", "ratios"}
