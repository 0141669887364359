"""What each kind of change reruns, by Snakemake's own count."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import contrastlab as cl
from contrastlab.config.revisions import revisions
from tests.builds import SMALL, TABLE, contrastlab, copy_project, jobs, snakemake

pytestmark = pytest.mark.slow

BOTH = f"{TABLE} results/figure1.pdf"
EDIT = "assert __name__\n"  # runs on import, and so counts for all that uses the module


@pytest.fixture
def folder(small_build, tmp_path):
    return shutil.copytree(small_build[0], tmp_path / "build")


@pytest.fixture
def edited(tmp_path):
    return lambda *edits: copy_project(tmp_path / "project", *edits)


def planned(folder, *config, **how):
    return jobs(snakemake(folder, *SMALL, *config, target=BOTH, dry=True, **how))


def models(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("results/runs/*/*/model.pt")}


def test_plotting_style_reruns_only_figures(folder, edited):
    project = edited(("contrastlab/report/style.py", EDIT))
    assert planned(folder, project=project) == {"image_figure": 1}


def test_users_style_redraws_only_figures(folder):
    (folder / "matplotlibrc").write_text("figure.facecolor: black\n")
    assert jobs(snakemake(folder, *SMALL, target=BOTH)) == {"image_figure": 1}
    assert Image.open(folder / "results/figure1.png").getpixel((0, 0))[:3] == (0, 0, 0)
    assert planned(folder, "style=ggplot") == {"image_figure": 1}


def test_comments_docstrings_and_touch_rerun_nothing(folder, edited):
    notes = [
        (f"contrastlab/{name}.py", '# A note.\n"""More."""\n')
        for name in ("methods/cswm", "papers/negative_sampling/tables")
    ]
    project = edited(*notes, ("rules/train.smk", "# A note.\n"))
    for path in [*folder.glob("results/runs/*/*/*.csv"), *folder.glob("results/data/*/*.h5")]:
        path.touch()
    assert planned(folder, project=project) == {}


@pytest.mark.parametrize("left_out", [(), (".snakemake",)])
def test_copy_without_times_reruns_nothing(small_build, tmp_path, left_out):
    ignore = shutil.ignore_patterns(*left_out)
    copy = shutil.copytree(small_build[0], tmp_path / "a", False, ignore, shutil.copyfile)
    next(copy.glob("results/data/*-train-*/episodes.h5")).touch()
    assert planned(copy) == {}


def test_ranking_code_reruns_scoring_onward(folder, edited):
    project = edited(("contrastlab/evaluation/protocols.py", EDIT))
    assert planned(folder, project=project) == {"score": 3, "table": 1}


@pytest.mark.parametrize(
    ("setting", "runs"),
    [("cswm={beta: 0.2}", 1), ("cswm={margin: 2}", 2), ("training={epochs: 1}", 3), ("seeds=2", 3)],
)
def test_setting_or_seed_trains_only_its_own_runs(folder, setting, runs):
    assert planned(folder, setting) == {"train": runs, "score": runs, "table": 1}


def test_another_preset_and_back_trains_nothing(folder, edited):
    project, before, table = edited(), models(folder), (folder / TABLE).read_bytes()
    smoke = (project / "workflow/presets/smoke.yaml").read_text()
    (project / "workflow/presets/wide.yaml").write_text(smoke.replace("width: 16", "width: 20"))
    other = ("preset=wide", "table3={methods: cswm}", "pictures=false")
    assert jobs(snakemake(folder, *SMALL, *other, project=project))["train"] == 1
    assert pd.read_csv(folder / TABLE)["preset"].tolist() == ["wide"]

    shutil.rmtree(folder / ".snakemake")  # and with it all that Snakemake knows of that build
    assert jobs(snakemake(folder, *SMALL, project=project)) == {"table": 1}
    assert (folder / TABLE).read_bytes() == table
    assert before.items() < models(folder).items()


def test_without_snakemakes_notes_nothing_stale_is_current(folder, edited):
    shutil.rmtree(folder / ".snakemake")
    for path in folder.glob("results/table3*"):  # as if from a machine whose clock is ahead
        os.utime(path, (time.time() + 10_000,) * 2)
    project = edited(("contrastlab/papers/negative_sampling/images.py", EDIT))
    assert planned(folder, "table3={methods: cswm}", project=project) == {
        "table": 1,
        "image_figure": 1,
    }


def test_changed_score_remakes_the_table(folder):
    with next(folder.glob("results/runs/*/*/scores-*.csv")).open("a") as file:
        file.write("\n")
    assert planned(folder) == {"table": 1}


def test_edited_rule_reruns_nothing(folder, edited):
    rules = (project := edited()) / "workflow/rules/common.smk"
    rules.write_text(rules.read_text().replace('"python -m', '"nice python -m'))
    assert planned(folder, project=project) == {}


def test_deleted_data_is_collected_for_a_new_run_alone(folder):
    shutil.rmtree(next(folder.glob("results/data/pong_full-train-*")))
    assert planned(folder, "ranking={pool: 2}") == {"score": 3, "table": 1}
    assert planned(folder, "cswm={beta: 0.2}")["train"] == 1


def test_model_outlasts_its_side_files(folder):
    for name in ("run.json", "loss.csv"):
        next(folder.glob(f"results/runs/*/*/{name}")).unlink()
    assert planned(folder, "ranking={pool: 2}", "device=auto") == {"score": 3, "table": 1}


def test_asking_for_a_lost_side_file_makes_it_again(folder):
    (curve := next(folder.glob("results/runs/*/*/loss.csv"))).unlink()
    target = str(curve.relative_to(folder))
    assert jobs(snakemake(folder, *SMALL, target=target, dry=True)) == {"train": 1}


def test_deleted_run_is_trained_again_and_never_dropped(folder):
    shutil.rmtree(next(folder.glob("results/runs/*-cswm-*/seed0")))
    assert planned(folder) == {"train": 1, "score": 1, "table": 1}


def test_keep_carries_results_over_a_harmless_change_and_no_further(folder, edited):
    project = edited(("contrastlab/training/negatives.py", EDIT))
    assert "differs in train_cswm/cswm_ta, train_cswm/cswm_er" in contrastlab(
        folder, "keep", project=project
    )
    assert planned(folder, project=project)["train"] == 1
    contrastlab(folder, "keep", 1, project=project)
    assert planned(folder, project=project) == {}
    assert "differs in" in contrastlab(folder, "keep", "--undo", project=project)
    assert "results are in use" in contrastlab(folder, "keep", 1, project=project)
    with (project / "workflow/contrastlab/training/negatives.py").open("a") as file:
        file.write(EDIT)
    assert planned(folder, project=project)["train"] == 1


def test_status_tells_done_partial_and_missing(folder):
    run = next(folder.glob("results/runs/*-cswm_er-*"))
    (run / "seed1").mkdir()
    (run / "seed1/train.checkpoint").touch()
    config = ["--config", *SMALL, "seeds=2"]
    states = json.loads(contrastlab(folder, "status", TABLE, "--json", *config))["table3"]
    assert sorted(states.values()) == ["done"] * 3 + ["missing"] * 2 + ["partial"]
    shown = contrastlab(folder, "status", *config)
    assert f"partial  {run.relative_to(folder)}/seed1" in shown
    [row] = [line for line in shown.splitlines() if line.startswith("| table3 ")]
    assert row.replace("|", " ").split() == ["table3", "3", "1", "2", "0", "0", "0", "smoke"]


def test_prune_lists_and_then_removes_only_what_is_unused(folder, edited):
    (mine := folder / "results/runs/mine-1700000000").mkdir()
    failing = ["training={learning_rate: 1e30}", "table3={methods: cswm}", "pictures=false"]
    snakemake(folder, *SMALL, *failing, fails=True)  # a later build, which replaces no table
    assert contrastlab(folder, "prune") == "Nothing is unused.\n"
    project = edited(("contrastlab/methods/world_model_ae.py", EDIT))
    [outdated], everything = folder.glob("results/runs/*_ae-*"), set(folder.glob("results/*/*"))
    assert outdated.name in contrastlab(folder, "prune", project=project)
    assert outdated.exists()
    contrastlab(folder, "prune", "--remove", project=project)
    assert everything - set(folder.glob("results/*/*")) == {outdated}
    assert mine.exists()


def test_data_and_runs_move_to_a_scratch_disk(folder, tmp_path):
    (scratch := tmp_path / "scratch disk").mkdir()
    refusal = snakemake(folder, *SMALL, f"scratch={scratch}", dry=True, fails=True)
    assert f"move that folder to {scratch}/data" in refusal
    for name in ("data", "runs"):
        (folder / "results" / name).rename(scratch / name)
    assert jobs(snakemake(folder, *SMALL, f"scratch={scratch}", "ranking={pool: 2}"))["score"] == 3
    assert len(list(scratch.glob("runs/*/seed0/scores-*.csv"))) == 2 * 3
    scratch.rename(tmp_path / "unmounted")
    assert "which is missing: mount it" in snakemake(folder, *SMALL, fails=True)


def test_code_edited_during_a_build_stops_the_jobs_that_use_it(folder, edited):
    project = edited()
    loss = project / "workflow/contrastlab/methods/cswm.py"
    edit = f"open({str(loss)!r}, 'a').write({EDIT!r})"
    setup = project / "workflow/rules/common.smk"  # between the plan and the first job
    setup.write_text(setup.read_text().replace("onstart:\n", f"onstart:\n    {edit}\n"))
    config = [*SMALL, "seeds=[1]", "table3={methods: [cswm, world_model_ae]}", "pictures=false"]
    output = snakemake(folder, *config, project=project, options=["--keep-going"], fails=True)
    assert "contrastlab: the code of train_cswm/cswm was edited after this build" in output
    [trained] = folder.glob("results/runs/*/seed1/model.pt")
    assert "-world_model_ae-" in str(trained)


def corrected(project, *corrections):
    [path] = project.glob("workflow/contrastlab/*/revisions.json")
    listed = [{"id": f"fix{n}", "why": f"Reason {n}.", **one} for n, one in enumerate(corrections)]
    released = [one.model_dump() for one in revisions().corrections]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"corrections": released + listed}))
    return project


def test_correction_renames_only_what_it_affects_and_says_why(folder, edited):
    project = corrected(
        edited(),
        {"steps": ["train_cswm"], "where": {"contrast.sampler": "episodic"}},
        {"steps": ["collect"], "where": {"game": "space_invaders"}},
    )
    [old], config = folder.glob("results/runs/*-cswm_er-*"), [*SMALL, "pictures=false"]
    output = snakemake(folder, *config, project=project)
    assert jobs(output) == {"train": 1, "score": 1, "table": 1}
    assert f"Reason 0.\n  {old.relative_to(folder)}\nThe old ones stay" in output
    assert "Reason" not in snakemake(folder, *config, project=project, dry=True)

    listed = contrastlab(folder, "prune", "--remove", project=project)
    assert listed.startswith("Nothing is unused.\n\nSuperseded by a correction: Reason 0.")
    assert old.name in listed
    assert cl.load_run(old / "seed0").architecture.slots == 3
    contrastlab(folder, "prune", "--remove", "--superseded", project=project)
    assert [path.exists() for path in (old, *old.parent.glob("*-cswm_er-*"))] == [False, True]


def test_corrected_data_and_scores_supersede_all_that_was_made_from_them(folder, edited):
    project = corrected(
        edited(), {"steps": ["score"]}, {"steps": ["collect"], "where": {"split": "train"}}
    )
    listed = contrastlab(folder, "prune", project=project).partition("Superseded")[2]
    expected = [*folder.glob("results/runs/*"), *folder.glob("results/data/pong_full-*")]
    assert set(re.findall(r"results/\S+", listed)) == {str(p.relative_to(folder)) for p in expected}
    listed = contrastlab(folder, "prune", project=corrected(project, {"steps": ["score"]}))
    assert len(re.findall(r"results/runs/\S+/scores-test-\w+\.csv", listed)) == 3


def test_lost_or_altered_files_of_a_table_are_written_again(folder):
    names = ["table3.md", "table3.tex", "table3.csv"]
    before = [(folder / "results" / name).read_bytes() for name in names]
    for name, damage in [
        ("table3.md", Path.unlink),
        ("table3.csv", lambda p: p.write_text("junk")),
    ]:
        damage(folder / "results" / name)
        assert jobs(snakemake(folder, *SMALL)) == {"table": 1}
        assert [(folder / "results" / name).read_bytes() for name in names] == before


def test_curve_of_a_stopped_training_is_not_taken_for_built(folder):
    [seed] = folder.glob("results/runs/*-cswm-*/seed0")
    target = str((seed / "loss.csv").relative_to(folder))
    (seed / "model.pt").unlink()
    (seed / "run.json").unlink()
    assert jobs(snakemake(folder, *SMALL, target=target, dry=True)) == {"train": 1}


def test_second_config_option_is_never_dropped(folder):
    assert "give it once" in snakemake(folder, "seeds=2", options=["-C", *SMALL], fails=True)
    twice = ["run", "--dry-run", "--config", *SMALL, "--cores", "1", "--config", "seeds=2"]
    assert jobs(contrastlab(folder, *twice))["train"] == 3


def test_prune_keeps_what_other_settings_or_folders_can_reuse(folder, edited, tmp_path):
    (folder / "results/builds.json").unlink()  # as after later builds with other settings
    everything = set(folder.glob("results/*/*"))
    assert "--remove --reusable" in contrastlab(folder, "prune", "--remove")
    assert set(folder.glob("results/*/*")) == everything

    (folder / "results/runs").rename(tmp_path / "runs")
    (folder / "results/runs").symlink_to(tmp_path / "runs")
    project = edited(("contrastlab/methods/world_model_ae.py", EDIT))
    contrastlab(folder, "prune", "--remove", project=project)
    assert set(folder.glob("results/*/*")) == everything
    contrastlab(folder, "prune", "--remove", "--reusable")
    assert not list(tmp_path.glob("runs/*"))
