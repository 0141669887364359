"""Settings as people type them."""

from pathlib import Path

import pytest

from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.sources import parse_overrides, user_settings
from contrastlab.errors import ContrastlabError

CLEAN = """\
seeds: 10
games: [pong, ms_pacman]
training:
  epochs: 7
  learning_rate: 0.001
experiments:
  '2024':
    datasets: [pong]
    methods: [cswm]
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings(text, encoding="utf-8"):
    Path("contrastlab.yaml").write_bytes(text.encode(encoding))
    return load_settings(PROJECT, user_settings()).settings


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "  \n\n"),
        ("seeds", "\ufeff# My study\n---\nseeds"),
        ("seeds: 10", "seeds: 010"),
        ("0.001", "1e-3"),
        ("[pong, ms_pacman]", "PongDeterministic-v4, MsPacmanNoFrameskip-v4"),
        ("[cswm]", "[C-SWM]\n    sweep:\n    settings:"),
        ("'2024'", "2024"),
        ("training:\n  epochs: 7", "training.epochs: 7\ntraining:"),
        ("training:\n  epochs: 7", "training:\n  <<: {epochs: 7}"),
    ],
)
def test_variant_gives_the_clean_settings(old, new):
    assert settings(CLEAN.replace(old, new)) == settings(CLEAN)


@pytest.mark.parametrize(
    ("typed", "value"),
    [("'007'", "007"), ("007", "007"), ("7", 7), ("'1e-3'", "1e-3"), ("1e-3", 0.001),
     ("'true'", "true"), ("true", True), ("1:30", "1:30"), ("2024-01-02", "2024-01-02")],
)  # fmt: skip
def test_option_keeps_its_type(typed, value):
    for given in (
        settings(f"datasets: {{a: {{gym: A, options: {{x.y: {typed}}}}}}}").datasets["a"].options,
        parse_overrides([f"datasets.a.options={{x.y: {typed}}}"])["datasets"]["a"]["options"],
    ):
        assert (given, type(given["x.y"])) == ({"x.y": value}, type(value))


def test_home_folder_in_a_functions_path(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    experiment = settings(CLEAN.replace("[cswm]", "[{sampler: ~/s.py:f}]")).experiments["2024"]
    assert experiment.methods[0].sampler == "/home/me/s.py:f"


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "experiments: {}", "line 10: found duplicate key .experiments.: join the two"),
        (CLEAN + "training.epochs: 8", "training.epochs is given twice"),
        ("short_atari: {warmup: {Pong: 1, pong: 2}}", "warmup.pong is given twice"),
        (CLEAN.replace("  epochs", "\tepochs"), "line 4: YAML allows no tab"),
        (CLEAN.replace("seeds: ", "seeds:\xa0"), "no-break spaces"),
        (CLEAN.replace("seeds", "SEEDS"), "did you mean seeds"),
        ('scratch: "C:\\Users\\me"', "backslashes in single quotes"),
        (ALIASES, "limit is 10,000 keys and values"),
        (CLEAN + f"    sweep: {{cswm.beta: {list(range(30_000))}}}", "limit is 10,000"),
        (CLEAN + f"    sweep: {{cswm.beta: '{'1,' * 30_000}'}}", "at most 256 values"),
        ("a: &a [*a]", "refers to itself"),
        ("a: " + "[" * 5000, "limit is 32 levels"),
        ("? " + "a." * 5000 + "\n: 1", "limit is 32 levels"),
    ],
    ids=range(13),
)
def test_mistake_is_named(text, message):
    with pytest.raises(ContrastlabError, match=message):
        settings(text)


def test_other_encoding_is_named():
    with pytest.raises(ContrastlabError, match="save it as UTF-8"):
        settings("# café\n" + CLEAN, "cp1252")
