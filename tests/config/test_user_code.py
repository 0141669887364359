"""Which edits rename the runs of a user's code."""

import sys
from pathlib import Path

import pytest

from contrastlab.config.custom import CustomFunction, GymSource
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.history import record_build
from contrastlab.storage.files import write_text
from contrastlab.training.plugins import UserCode
from tests.samples import build_of


@pytest.fixture(autouse=True)
def _in_a_working_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "on_the_path").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.syspath_prepend(tmp_path / "on_the_path")


def is_renamed(source, options, edited):
    """`{}` in the source, and `x` in any other file, go from 1 to 2."""
    digests = set()
    for value in "12":
        write_text(Path(edited), f"x = {value}")
        write_text(Path("mine.py"), source.replace("{}", value))
        digests.add(CustomFunction.at("mine.py:f", options, []).code)
    return len(digests) == 2


F = "\ndef f(**options): pass\n"


@pytest.mark.parametrize(
    ("source", "options", "edited"),
    [
        (F, {"path": "w.json"}, "w.json"),
        (F, {"all": [{"path": "../w"}]}, "../w"),
        (F, {"model": "weights"}, "weights/a.bin"),
        ("def f(kind): open(f'{kind}.json')", {"kind": "w"}, "w.json"),
        ("W = load(Path(__file__).parent / 'cfg' / 'w.pt')" + F, {}, "cfg/w.pt"),
        ("sys.path.append('../lib')\nimport near" + F, {}, "../lib/near.py"),
        ("sys.path.insert(0, str(HERE.parent / 'lib'))\nimport near" + F, {}, "../lib/near.py"),
        ("from far.part import W" + F, {}, "../on_the_path/far/part.py"),
        ("def f(name): import_module(name)", {"name": "helper"}, "helper.py"),
        ("def a(): return {}\ndef f(name): globals()[name]()", {"name": "a"}, "mine.py"),
        ("def a(): return {}\ndef f(n): getattr(sys.modules[__name__], n)", {"n": "a"}, "mine.py"),
        ("class B: pass\nclass A(B): w = {}\ndef f(): B.__subclasses__()", {}, "mine.py"),
        ("class A: w = {}\ndef f(): return A.w", {}, "mine.py"),
    ],
)
def test_edit_to_what_the_code_uses_renames_it(source, options, edited):
    assert is_renamed(source, options, edited)


@pytest.mark.parametrize(
    ("source", "options", "edited"),
    [
        ("class Other: w = {}" + F, {}, "mine.py"),
        ("def other(): return {}\ndef f(model=0): model.eval()", {}, "mine.py"),
        ("LOG = 'log.txt'\ndef f(): open(LOG, 'a')", {}, "log.txt"),
        ("def f(log): Path(log).write_text('')", {"log": "log.txt"}, "log.txt"),
        ("def f(out='last.pt'): torch.save(0, out)", {}, "last.pt"),
        (F, {"folder": "."}, "notes.txt"),
        (F + "if __name__ == '__main__': open('notes.txt')", {}, "notes.txt"),
    ],
)
def test_edit_to_anything_else_does_not(source, options, edited):
    assert not is_renamed(source, options, edited)


def test_environment_depends_on_the_files_of_its_options():
    found = set()
    for text in "12":
        Path("maze.txt").write_text(text)
        found.add(GymSource.of("Maze-v0", {"map": "maze.txt"}).code)
    assert len(found) == 2


def runs_of(**experiment):
    methods = [{"sampler": "mine.py:f"}]
    build = build_of(experiments={"x": {"datasets": "pong", "methods": methods, **experiment}})
    return [row.run for row in build.outputs["experiments/x"].rows]


def test_each_swept_file_renames_only_its_own_run():
    Path("mine.py").write_text("def f(batch, shape, rng, path): pass")
    Path("a.json").touch()
    before = runs_of(sweep={"options.path": ["a.json", "b.json"]})
    Path("b.json").touch()
    after = runs_of(sweep={"options.path": ["a.json", "b.json"]})
    assert (before[0] == after[0], before[1] == after[1]) == (True, False)


def test_run_that_was_named_by_every_class_keeps_its_name(monkeypatch):
    source = "class Other: w = {}\ndef f(batch, shape, rng): pass"
    Path("mine.py").write_text(source.format(1))
    with monkeypatch.context() as patch:  # as release d437465 named it
        code = CustomFunction.at("mine.py:f", {}, "abc").code_now(with_classes=True)
        patch.setattr("contrastlab.config.user_code.Dependencies.digest", lambda _: code)
        [earlier] = runs_of()
    assert runs_of() != [earlier]
    Path("results/runs", earlier).mkdir(parents=True)
    assert runs_of() == [earlier]
    record_build("started", "smoke", [], {})
    Path("mine.py").write_text(source.format(2))
    assert runs_of() == [earlier]


def test_helper_that_cannot_be_followed_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("LIBRARY", "lib/deep")
    write_text(Path("lib/deep/far_away.py"), "")
    source = "import os, sys\nsys.path.append(os.environ['LIBRARY'])\nimport far_away"
    write_text(Path("s.py"), source + F)
    with pytest.raises(ContrastlabError, match=r"far_away\.py in such a way that editing it"):
        UserCode.load(CustomFunction.at("s.py:f", {}, []))
