"""What a developer's edits and `make revisions` do to the names, in a copy of the project."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from contrastlab.config.revisions import revisions
from contrastlab.training import negatives
from tests.builds import copy_project
from tests.pinned import tiny_build
from tests.pinned.update import NAMES, RESULTS, updated_revisions
from tests.samples import ROOT

pytestmark = pytest.mark.slow

PINNED = {name for names in json.loads(NAMES.read_text()).values() for name in names}


class Clone:
    def __init__(self, folder):
        self.folder = copy_project(folder)
        shutil.copy(ROOT / "Makefile", folder)
        shutil.copytree(ROOT / "tests/pinned", folder / "tests/pinned")
        self.pins = folder / RESULTS.relative_to(ROOT)
        # `make revisions` builds only a few results here, since all take minutes.
        with (folder / "tests/pinned/tiny_build.py").open("a") as file:
            file.write('TARGETS = ["results/table1.csv", "--config", "games=pong"]\n')

    def edit(self, name, old, new):
        path = self.folder / "workflow/contrastlab" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def run(self, *command):
        variables = os.environ | {"PYTHONPATH": str(self.folder / "workflow")}
        return subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )

    def make_revisions(self):
        return self.run(
            "make", "--old-file=setup", "revisions", f"BIN={Path(sys.executable).parent}"
        )

    def renamed(self):
        """The pinned names that are no longer planned."""
        done = self.run(sys.executable, "-m", "tests.pinned.planned")
        assert done.returncode == 0, done.stderr
        return PINNED - set(done.stdout.split())


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def reword_an_error(clone):
    clone.edit("data/reader.py", "its frames and its episodes' lengths do not agree", "no good")


def move_a_function(clone):
    moved = inspect.getsource(negatives._sample_other)
    (clone.folder / "workflow/contrastlab/training/draws.py").write_text(
        f"import torch\nfrom torch import Generator, Tensor\n{moved}"
    )
    imported = "from contrastlab.training.draws import _sample_other\n"
    clone.edit("training/negatives.py", moved, imported)


def add_a_setting(clone):
    clone.edit("../../config.yaml", "\ntraining:\n", "\ntraining:\n  epsilon: 1.0e-8\n")
    setting = "class Training(Section):\n    epsilon: Positive = 1e-8\n"
    clone.edit("config/sections.py", "class Training(Section):\n", setting)
    clone.edit(
        "interface/method.py",
        "learning_rate, self._adam_epsilon",
        "learning_rate, getattr(self.spec.training, 'epsilon', self._adam_epsilon)",
    )


@pytest.fixture(scope="module")
def renamed_by(tmp_path_factory):
    """For each harmless edit, what it renames after the command. One run of that serves all."""
    clone, before = Clone(tmp_path_factory.mktemp("clone")), {}
    for edit in (reword_an_error, move_a_function, add_a_setting):
        edit(clone)
        before[edit] = clone.renamed()
    clone.pins.write_text("{}")
    done = clone.make_revisions()
    assert done.returncode == 0, done.stderr[-4000:]
    pinned, made = (json.loads(path.read_text()) for path in (RESULTS, clone.pins))
    assert any("-cswm_ta-" in path for path in made)
    assert all(tiny_build.agrees(path, pinned[path], made[path]) for path in made)
    return before, clone.renamed()


def test_revisions_are_those_of_todays_code():
    assert revisions() == updated_revisions(), "run `make revisions`"


def test_rewording_an_error_renames_nothing_even_before_the_command(renamed_by):
    before, after = renamed_by
    assert not before[reword_an_error]
    assert not after


def test_moving_a_function_renames_nothing_after_the_command(renamed_by):
    before, after = renamed_by
    assert before[move_a_function]
    assert not after


def test_adding_a_setting_with_a_default_renames_nothing_after_the_command(renamed_by):
    before, after = renamed_by
    assert before[add_a_setting] > before[move_a_function]
    assert not after


def test_another_hinge_renames_the_cswm_runs_and_cannot_pass_for_harmless(clone):
    clone.edit("methods/cswm.py", ".relu().mean()", ".abs().mean()")
    others = "-cswm_nce-", "-cswm_pixel_loss-"  # which have no hinge
    contrastive = {name for name in PINNED if "-cswm" in name or "-srn-" in name}
    contrastive = {name for name in contrastive if not any(other in name for other in others)}
    assert clone.renamed() == contrastive

    done = clone.make_revisions()
    assert done.returncode
    assert "Refused: the pinned result runs/" in done.stderr
    assert clone.renamed() == contrastive


def test_editing_a_sampler_renames_only_its_own_runs(clone):
    clone.edit(
        "training/negatives.py", "shape.episodes, rng), batch.step)", "shape.episodes, rng), 0)"
    )
    assert clone.renamed() == {name for name in PINNED if "-cswm_ta-" in name}


def test_setting_without_a_default_is_refused(clone):
    add_a_setting(clone)
    clone.edit("config/sections.py", "Positive = 1e-8", "Positive")
    assert "give a new setting a default" in clone.make_revisions().stderr
