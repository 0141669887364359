import shutil

import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.settings import code_digest, fingerprint
from contrastlab.settings.fingerprint import REPORT_STEPS, RESULT_STEPS, with_variants

STEPS = with_variants(RESULT_STEPS + REPORT_STEPS)
CSWM = {step for step in STEPS if step.startswith("train_cswm/")}
PRETRAIN = {step for step in STEPS if step.startswith("pretrain/")}
BEFORE = {step: fingerprint.digest_on_disk(step) for step in STEPS}


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """Edits a copy of the package, and returns the steps whose digest is another."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(code_digest.PACKAGE, tmp_path / "contrastlab", ignore=ignore)
    monkeypatch.setattr(code_digest, "PACKAGE", package)

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new, 1) if old else text + new)
        code_digest.forget_sources()
        return {step for step in STEPS if fingerprint.digest_on_disk(step) != BEFORE[step]}

    yield edit
    code_digest.forget_sources()


@pytest.mark.parametrize(
    ("name", "old", "new", "steps"),
    [
        ("cswm/loss.py", ".relu()", ".abs()", CSWM),
        ("cswm/negatives.py", "< beta", "> beta", {"train_cswm/episodic", "train_cswm/own"}),
        ("cswm/autoencoder.py", ".square()", ".abs()", {"train_autoencoder"}),
        ("cswm/ranking.py", "rank == 1", "rank <= 2", {"score"}),
        ("worlds/a3c.py", "10_000", "20_000", {"train_agent"}),
        ("infomax/views.py", "random_(256", "random_(9", {"pretrain/noise", "sample_views"}),
        ("infomax/pretraining.py", "1e-5", "1e-4", PRETRAIN),
        ("steps/merge.py", "read_episodes, shards", "read_episodes, shards[::-1]", {"collect"}),
        ("report/latent_figures.py", "lw=0.3", "lw=3", {"model_figure/figure2"}),
        ("report/score_figures.py", "base=2", "base=4", {"score_figure/figure6"}),
        ("report/curves.py", "SMOOTHING = 50", "SMOOTHING = 5", {"plot_curve/agent"}),
        ("cswm/loss.py", "", "\nTensor.relu = Tensor.abs\n", CSWM),
        ("cswm/loss.py", "", "\n@register\ndef unnamed(): ...\n", CSWM),
    ],
)
def test_edit_reaches_only_the_steps_that_use_it(changed_by, name, old, new, steps):
    assert changed_by(name, old, new) == steps


@pytest.mark.parametrize(
    ("name", "old", "new", "some_steps"),
    [
        ("settings/sections.py", "(1, 5, 10)", "(1, 5, 9)", {"decode", "import_episodes", "table"}),
        ("settings/sections.py", "OBJECTS = 5", "OBJECTS = 4", {"collect_grid"}),
        ("settings/sections.py", 'compute="auto"', 'compute="dense"', {"score", "probe"}),
        ("settings/sections.py", '!= "dense"', '== "dense"', CSWM | PRETRAIN),
        ("settings/jobs.py", "first + self.shard_size", "first + 1", {"collect"}),
        ("settings/bvsdim/jobs.py", "SKIP = 4", "SKIP = 8", {"bvsdim_table"}),
        ("settings/bvsdim/methods.py", 'E = "stdim_c"', 'E = "amdim"', {"bvsdim_tests"}),
        ("settings/own.py", 'startswith(".")', 'startswith("_")', {"import_frames"}),
        ("probe_scores.py", "*s[3:]", "*s[4:]", {"probe", "probe_codes", "score_supervised"}),
        ("probe_scores.py", 'float(row["f1"])', "1.0", {"bvsdim_table", "probes", "experiment"}),
        ("arrays.py", "file[name]", "-file[name]", {"score_supervised", "views_figure"}),
    ],
)
def test_settings_and_readers_count_as_code(changed_by, name, old, new, some_steps):
    assert changed_by(name, old, new) >= some_steps


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("cswm/networks.py", "", '\n\n# A comment.\n"""A docstring."""\n'),
        ("cswm/networks.py", "", "\ndef unused(): ...\n"),
        ("cswm/scoring.py", "cannot rank", "will not rank"),
        ("steps/score.py", "scored in", "ranked in"),
        ("progress.py", "= 20", "= 5"),
    ],
)
def test_words_and_unused_code_change_nothing(changed_by, name, old, new):
    assert not changed_by(name, old, new)


def test_job_stops_if_its_own_code_was_edited_since_the_plan(changed_by):
    fingerprint.freeze_code()
    changed_by("cswm/negatives.py", "< beta", "> beta")
    assert fingerprint.planned_digest("train_cswm/episodic") == BEFORE["train_cswm/episodic"]
    fingerprint.require_planned_code("train_cswm/baseline")
    with pytest.raises(ContrastlabError, match="edited after this build began"):
        fingerprint.require_planned_code("train_cswm/episodic")


def test_every_step_has_a_digest():
    steps = {path.stem for path in code_digest.PACKAGE.glob("steps/*.py")}
    always_run = {"compare", "page"}
    assert steps - {"__init__", "entry", "merge", *always_run} == {*RESULT_STEPS, *REPORT_STEPS}
