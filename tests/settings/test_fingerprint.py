import re
import shutil

import pytest

from contrastlab.settings import fingerprint as module

STEPS = {"train_agent", "collect", "train_cswm", "train_autoencoder", "score", "plot_curve"}
REPORTS = r"contrastlab\.(report|evidence)"


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """The steps whose fingerprint changes when a line is added to a copy of a module."""
    package = shutil.copytree(module.PACKAGE, tmp_path / "contrastlab")
    monkeypatch.setattr(module, "PACKAGE", package)

    def fingerprints():
        found = {step: module.fingerprint(step) for step in STEPS}
        module.own_code.cache_clear()
        module._read.cache_clear()
        return found

    def edit(name, line):
        before = fingerprints()
        (package / name).write_text((package / name).read_text() + line)
        after = fingerprints()
        return {step for step in STEPS if before[step] != after[step]}

    return edit


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("cswm/negatives.py", {"train_cswm"}),
        ("cswm/autoencoder.py", {"train_autoencoder"}),
        ("cswm/ranking.py", {"score"}),
        ("cswm/prediction.py", {"score"}),
        ("cswm/networks.py", {"train_cswm", "train_autoencoder", "score"}),
        ("worlds/a3c.py", {"train_agent"}),
        ("worlds/attempt.py", {"collect"}),
        ("report/style.py", {"plot_curve"}),
        ("progress.py", set()),
    ],
)
def test_edit_reaches_only_the_steps_that_import_it(changed_by, name, steps):
    assert changed_by(name, "EDITED = 1\n") == steps


def test_comments_and_docstrings_change_nothing(changed_by):
    assert not changed_by("cswm/networks.py", '\n\n# A comment.\n"""A docstring."""\n')


def test_result_steps_are_those_that_draw_and_tabulate_nothing():
    steps = {path: path.read_text() for path in module.PACKAGE.glob("steps/*.py")}
    found = {path.stem for path, text in steps.items() if not re.search(REPORTS, text)}
    assert found - {"__init__", "entry", "merge"} == set(module.RESULT_STEPS)
