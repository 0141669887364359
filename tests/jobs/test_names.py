import shutil
from pkgutil import resolve_name

import pytest

from contrastlab.config.load import PACKAGE
from contrastlab.errors import ContrastlabError
from contrastlab.jobs import code_digest, names
from contrastlab.jobs.steps import RESULT_STEPS, code_of_step
from contrastlab.papers import DEFINITIONS
from tests.samples import build_of

pytestmark = pytest.mark.slow

STEPS = build_of().steps() - {"compare", "page"}
WRITERS = {name: definition.writer for name, definition in DEFINITIONS.items()}
CSWM = {step for step in STEPS if step.startswith("train_cswm/")}
RECIPE = {f"train_cswm/{m}" for m in ("cswm_nce", "inverse_dynamics", "lewm", "pldm")}
HINGE = CSWM - RECIPE - {"train_cswm/cswm_pixel_loss"}
PRETRAIN = {step for step in STEPS if step.startswith("pretrain/")}
BEFORE = {step: names.digest_on_disk(step) for step in STEPS}


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """Edits a copy of the package, and returns the steps whose digest is another."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(code_digest.PACKAGE, tmp_path / "contrastlab", ignore=ignore)
    monkeypatch.setattr(code_digest, "PACKAGE", package)
    # The digests that were kept for the unedited code must not be used.
    shutil.copytree(PACKAGE / "__pycache__", package / "__pycache__")

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new, 1) if old else text + new)
        code_digest.clear_caches()
        return {step for step in STEPS if names.digest_on_disk(step) != BEFORE[step]}

    yield edit
    code_digest.clear_caches()


@pytest.mark.parametrize(
    ("name", "old", "new", "steps"),
    [
        ("methods/cswm.py", ".relu()", ".abs()", HINGE),
        (
            "training/negatives.py",
            "< beta",
            "> beta",
            {"train_cswm/cswm_er", "train_cswm/cswm_own", "train_cswm/plugin", "pretrain/plugin"},
        ),
        ("methods/world_model_ae.py", ".square()", ".abs()", {"train_autoencoder"}),
        ("evaluation/protocols.py", "rank == 1", "rank <= 2", {"score"}),
        ("training/a3c.py", "10_000", "20_000", {"train_agent"}),
        (
            "methods/infomax.py",
            "random_(256",
            "random_(9",
            {"pretrain/bvsdim_noise", "pretrain/plugin", "sample_views"},
        ),
        ("interface/encoders.py", "1e-5", "1e-4", {*PRETRAIN, "sample_views"}),
        (
            "data/atari/full.py",
            "read_episodes, shards",
            "read_episodes, shards[::-1]",
            {"collect", "merge"},
        ),
        ("papers/negative_sampling/images.py", "lw=0.3", "lw=3", {WRITERS["figure2"]}),
        ("papers/negative_sampling/plots.py", "base=2", "base=4", {WRITERS["figure6"]}),
        ("report/diagnostics.py", "SMOOTHING = 50", "SMOOTHING = 5", set()),
        ("methods/cswm.py", "", "\nTensor.relu = Tensor.abs\n", HINGE),
        ("methods/cswm.py", "", "\n@register\ndef unnamed(): ...\n", HINGE),
    ],
)
def test_edit_reaches_only_the_steps_that_use_it(changed_by, name, old, new, steps):
    assert changed_by(name, old, new) == steps


@pytest.mark.parametrize(
    ("name", "old", "new", "some_steps"),
    [
        (
            "config/sections.py",
            "(1, 5, 10)",
            "(1, 5, 9)",
            {"decode", "import_episodes", WRITERS["table3"]},
        ),
        ("config/sections.py", "OBJECTS = 5", "OBJECTS = 4", {"collect_grid"}),
        ("config/sections.py", 'compute="auto"', 'compute="dense"', {"score", "probe"}),
        ("config/sections.py", '!= "dense"', '== "dense"', CSWM | PRETRAIN),
        ("jobs/specs.py", "first + self.shard_size", "first + 1", {"collect"}),
        ("jobs/specs.py", "SKIP = 4", "SKIP = 8", {WRITERS["bvsdim/table2"]}),
        ("config/methods.py", 'METHOD = "stdim_c"', 'METHOD = "amdim"', {WRITERS["bvsdim/tests"]}),
        ("storage/contents.py", 'startswith(".")', 'startswith("_")', {"import_frames"}),
        ("storage/scores.py", "*s[3:]", "*s[4:]", {"probe", "probe_codes", "score_supervised"}),
        (
            "storage/scores.py",
            'float(row["f1"])',
            "1.0",
            {WRITERS["bvsdim/table2"], WRITERS["probes"]},
        ),
        (
            "storage/arrays.py",
            "file[name]",
            "-file[name]",
            {"score_supervised", WRITERS["bvsdim/views"]},
        ),
    ],
)
def test_settings_and_readers_count_as_code(changed_by, name, old, new, some_steps):
    assert changed_by(name, old, new) >= some_steps


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("networks/world_model.py", "", '\n\n# A comment.\n"""A docstring."""\n'),
        ("networks/world_model.py", "", "\ndef unused(): ...\n"),
        ("evaluation/ranking.py", "cannot rank", "will not rank"),
        ("evaluation/ranking.py", "scored in", "ranked in"),
        ("progress.py", "= 20", "= 5"),
    ],
)
def test_words_and_unused_code_change_nothing(changed_by, name, old, new):
    assert not changed_by(name, old, new)


def test_job_stops_if_its_own_code_was_edited_since_the_plan(changed_by):
    names.freeze_code(code_digest.source_checksum(), STEPS)
    changed_by("training/negatives.py", "< beta", "> beta")
    assert names.planned_digest("train_cswm/cswm_er") == BEFORE["train_cswm/cswm_er"]
    names.require_planned_code("train_cswm/cswm")
    with pytest.raises(ContrastlabError, match="edited after this build began"):
        names.require_planned_code("train_cswm/cswm_er")


def test_every_step_names_code_that_exists():
    for step in STEPS:
        entry, *_ = map(resolve_name, code_of_step(step))
        assert entry.__doc__.startswith("Job: "), step


@pytest.mark.parametrize("kind", ["WORLD_MODEL", "ENCODER"])
def test_listing_another_method_renames_no_result(changed_by, kind):
    start = f"\n{kind}S = {{"
    changed = changed_by("config/methods.py", start, f'{start}"new": None,')
    assert WRITERS["table3" if kind == "WORLD_MODEL" else "bvsdim/table2"] in changed
    assert not changed & set(RESULT_STEPS)
