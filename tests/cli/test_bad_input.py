"""Bad input through Snakemake and the command. settings/test_load.py has every message."""

import h5py
import pytest
import torch

from contrastlab.cli import main
from contrastlab.config.sources import parse_overrides, user_settings
from contrastlab.data.reader import read_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import Build
from contrastlab.report.latex import to_latex
from contrastlab.report.typeset import TextTable, to_markdown
from tests.builds import jobs, snakemake
from tests.samples import walker

NO_GPU = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cswm={bet: 2}", "cswm: unknown key 'bet'; did you mean beta?"),
        ("ranking={pool: 1000}", "must be a multiple of ranking.pool (1000)"),
        ("seeds=9999", "table3 would need more than 20,000 trainings: lower seeds"),
        pytest.param("device=cuda", "device is cuda, but PyTorch finds no GPU", marks=NO_GPU),
    ],
)
@pytest.mark.slow
def test_build_stops_in_one_line_before_any_job(tmp_path, setting, message):
    output = snakemake(tmp_path, setting, fails=True)
    [line] = [line for line in output.splitlines() if message in line]
    assert line.startswith("contrastlab: ")
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("full_atari={episodes: {train: 1e6}}", "would fill 90 GB, and the limit is 64"),
        ("bvsdim={data: {steps: {probing: 1e9}}}", "lower bvsdim.data.steps"),
        ("full_atari={episodes: {train: 1e5}, shard_size: 1}", "raise full_atari.shard_size"),
    ],
)
def test_data_that_is_too_large_is_refused(setting, message):
    with pytest.raises(ContrastlabError, match=message):
        Build(parse_overrides([setting]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "seeds=3", "results/table3.csv"], "put targets before it"),
        (["--config", "seeds=[1"], "cannot read --config seeds"),
        (["--configfile", "absent.yaml"], "cannot read absent.yaml"),
    ],
)
def test_run_catches_what_snakemake_would_stumble_on(arguments, message, capsys, monkeypatch):
    monkeypatch.delattr("os.execv")
    assert main(["run", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_small_file_that_would_fill_the_memory_is_refused(tmp_path):
    write_episodes(path := tmp_path / "huge.h5", [walker()])
    with h5py.File(path, "r+") as file:
        file["frames"].resize(10**8, axis=0)
    with pytest.raises(ContrastlabError, match=r"huge\.h5: it would fill 750 GB; the limit is 64"):
        read_episodes(path)


@pytest.mark.parametrize("name", ["contrastlab.yaml", "mine.yaml"])
@pytest.mark.slow
def test_settings_as_windows_saves_them(tmp_path, name):
    lines = ["preset: smoke", "games: ALE/SpaceInvaders-v5", "a3c:", "  steps: 1e6", "seeds: [7]"]
    (tmp_path / name).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    options = ["--configfile", name] if name == "mine.yaml" else []
    output = snakemake(tmp_path, "pictures=false", options=options, dry=True)
    assert "Data: Full Space Invaders." in output
    assert "a3c.steps=1000000." in output
    assert (jobs(output)["train"], '"picture"' in output) == (7, False)


def test_game_may_be_spelt_in_any_way_as_a_key():
    given = user_settings({"full_atari": {"games": {"SpaceInvaders": {"frame_skip": 5}}}})
    assert Build(given).settings.full_atari.games["space_invaders"].frame_skip == 5


@pytest.mark.slow
def test_path_with_signs_stays_text(tmp_path):
    (agent := tmp_path / "a {b} $(touch x) `c` <i>&_%#.tar").write_bytes(b"not an agent")
    config = ["preset=smoke", "games=pong", f"full_atari={{checkpoints: {{pong: '{agent}'}}}}"]
    assert f"{agent} is not a PyTorch file" in snakemake(tmp_path, *config, cores=1, fails=True)
    assert not (tmp_path / "x").exists()

    [change] = Build(parse_overrides(config)).loaded.changes
    assert change.startswith("full_atari."), "so that no spreadsheet takes it for a formula"
    table = TextTable([("", "a")], [["b"]], change, 1)
    assert r"\`c\` \<i>" in to_markdown(table)
    assert r"\{b\} \$(touch x) `c` \textless{}i\textgreater{}\&\_\%\#" in to_latex(table)


def test_init_writes_every_key_as_a_comment(tmp_path, capsys):
    assert main(["init", "--preset", "paper"]) == 0
    assert user_settings() == {"preset": "paper"}
    head, preset, body = (file := tmp_path / "contrastlab.yaml").read_text().partition("\npreset:")
    file.write_text(head + preset + body.replace("\n# ", "\n"))
    assert len(user_settings()) > 20
    assert Build(user_settings()).settings == Build({"preset": "paper"}).settings

    assert main(["init"]) == 1
    assert "contrastlab.yaml exists" in capsys.readouterr().err
    assert user_settings()["preset"] == "paper"
