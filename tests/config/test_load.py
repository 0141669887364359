import shutil

import ale_py
import gymnasium
import pytest

from contrastlab.config.load import load_settings
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.banner import banner
from contrastlab.pipeline.build import Build
from tests.samples import ROOT


def load(**overrides):
    return load_settings(ROOT, overrides)


def test_empty_preset_keeps_the_default():
    assert load(preset=None).settings.preset == "quick"


def test_paper_preset_is_the_papers_scale():
    settings = load(preset="paper").settings
    assert settings.seeds == tuple(range(20))
    assert dict(settings.full_atari.episodes) == {"train": 10000, "validation": 1000, "test": 1000}
    assert (settings.full_atari.policy, settings.full_atari.epsilon) == ("a3c", 0.5)
    assert (settings.a3c.steps, settings.a3c.workers) == (40_000_000, 20)
    assert (settings.network.width, settings.network.channels) == (512, 32)
    training = settings.training
    assert (training.epochs, training.batch_size, training.learning_rate) == (100, 1024, 5e-4)


@pytest.mark.parametrize(
    ("preset", "policy"),
    [("smoke", "a3c"), ("quick", "random"), ("overnight", "a3c"), ("paper", "a3c")],
)
def test_run_announces_its_preset(preset, policy):
    loaded = load(preset=preset)
    assert loaded.settings.full_atari.policy == policy
    said = banner(Build({"preset": preset}), ["table3"])
    assert f"preset {preset}" in said
    assert ("scaled down" in said) == ("--config preset=paper" in said) == (preset != "paper")


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("epochs: 100", "epochs: 5", ("config.yaml was edited",)),
        ("seeds: 20", "seeds: 5  # fewer", ()),
        ("\n", "\r\n", ()),
    ],
)
def test_edited_config_cannot_pass_for_the_papers(tmp_path, old, new, changes):
    shutil.copytree(ROOT / "workflow/presets", tmp_path / "workflow/presets")
    (tmp_path / "config.yaml").write_text((ROOT / "config.yaml").read_text().replace(old, new))
    assert load_settings(tmp_path, {"preset": "paper"}).changes == changes


def test_edited_paper_preset_is_owned_up_to(tmp_path):
    presets = shutil.copytree(ROOT / "workflow/presets", tmp_path / "workflow/presets")
    shutil.copy(ROOT / "config.yaml", tmp_path)
    (presets / "paper.yaml").write_text("training: {epochs: 5}")
    assert load_settings(tmp_path, {"preset": "paper"}).changes == ("training.epochs=5",)


def test_default_is_quick():
    assert load().settings.preset == "quick"


def test_user_beats_preset_and_the_change_is_owned_up_to():
    loaded = load(training={"epochs": "9", "batch_size": "64"}, seeds=5, threads=2)
    assert (loaded.settings.training.epochs, loaded.settings.training.batch_size) == (9, 64)
    assert "training.epochs=9" in loaded.changes
    assert all("training." in change for change in loaded.changes)
    assert "training.batch_size=64" not in loaded.changes, "that is the preset's own value"
    assert "training.epochs=9" in banner(Build(loaded.overrides), ["table3"])


def test_users_training_reaches_data_sets_with_values_of_their_own():
    settings = load(training={"epochs": 9}, grids={"cubes": {"training": {"epochs": 2}}}).settings
    owners = [settings.short_atari, settings.grids.shapes, settings.grids.cubes]
    assert [own.training.applied_to(settings.training).epochs for own in owners] == [9, 9, 2]


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("seeds", 3, (0, 1, 2)),
        ("seeds", "3", (0, 1, 2)),
        ("seeds", ["3"], (3,)),
        ("seeds", "4,7", (4, 7)),
        ("pictures", "false", False),
        ("checkpoint_minutes", "5e-1", 0.5),
        ("jobs_per_gpu", "1e1", 10),
        ("preset", "Paper", "paper"),
        ("slots", 3, (3,)),
        ("slots", "5, 1", (5, 1)),
        ("games", "SpaceInvaders", ("space_invaders",)),
        ("games", ["ALE/Pong-v5", "space-invaders"], ("pong", "space_invaders")),
    ],
)
def test_ordinary_spellings(key, given, expected):
    assert getattr(load(**{key: given}).settings, key) == expected


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"preset": "papr"}, "unknown preset 'papr'; did you mean paper"),
        ({"seed": 1}, "unknown key 'seed'; did you mean seeds"),
        ({"training": {"epoch": 1}}, "training: unknown key 'epoch'; did you mean epochs"),
        ({"epochs": 1}, "unknown key 'epochs'; did you mean training.epochs or"),
        ({"lr": 1}, "did you mean training.learning_rate or"),
        ({"training": {"widht": 1}}, "training: unknown key 'widht'; did you mean network.width"),
        ({"beta": 1}, r"did you mean cswm.beta\?"),
        ({"qqq": 1}, "unknown key 'qqq'; `contrastlab init` writes out every key$"),
        ({"methods": "cswm_re"}, "methods: unknown method 'cswm_re'; did you mean cswm"),
        ({"methods": {"a": 1}}, "methods: "),
        ({"games": "pong_immovable"}, "games: there is no data set pong_immovable"),
        ({"games": "Full Shapes"}, "games: there is no data set shapes_full"),
        ({"training": 5}, "training: expected a mapping"),
        ({"seeds": 0}, "seeds: give a count from 1"),
        ({"seeds": [1, 1]}, "seeds: a value is given twice"),
        ({"slots": list(range(1, 100))}, "slots: give at most 64 values"),
        ({"network": {"width": "1e6"}}, "network.width: .*65536"),
        ({"slurm": {"account": "a; rm"}}, "slurm.account: use only letters"),
        ({"games": "=cmd()"}, "games: use only letters"),
        ({"scratch": "~nobody_here/a"}, "scratch: cannot expand ~"),
        ({"slots": True}, "slots: expected a number"),
        ({"games": "pung"}, "unknown game 'pung'; did you mean pong"),
        ({"cswm": {"beta": 1.5}}, "cswm.beta: .*less than or equal to 1"),
        ({"training": {"learning_rate": "nan"}}, "training.learning_rate"),
        ({"table2": {"batch_sizes": [1]}}, "table2.batch_sizes"),
        ({"grids": {"cubes": {"training": {"epoch": 1}}}}, "did you mean epochs"),
        ({"full_atari": {"steps": 5}}, "full_atari.steps is 5, and must be at least 10"),
        ({"full_atari": {"checkpoints": {"pong": "absent.tar"}}}, "there is no file absent.tar"),
    ],
)
def test_bad_setting_is_named_in_one_line(overrides, message):
    with pytest.raises(ContrastlabError, match=message) as error:
        load(**overrides)
    assert "\n" not in str(error.value)


def test_every_gymnasium_id_names_its_game():
    gymnasium.register_envs(ale_py)
    games = {id: spec.kwargs["game"] for id, spec in gymnasium.registry.items() if "ALE/" in id}
    assert len(games) > 100
    assert {id: game_name(id) for id in games} == games
