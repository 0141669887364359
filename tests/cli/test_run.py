"""`contrastlab run` and `status`, on real builds."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from contrastlab.records.record import read_record
from tests.builds import SMALL, contrastlab, known_digests, wait_for
from tests.samples import ROOT

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "contrastlab"]
ENDLESS = (*SMALL, "training.epochs=10000", "methods=cswm,cswm_er")
ENDLESS = tuple(pair for pair in ENDLESS if not pair.startswith("training={"))


@pytest.fixture
def folder(small_build, tmp_path):
    return shutil.copytree(small_build[0], tmp_path / "build")


def run(folder, *arguments):
    how = {"cwd": folder, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(
        [*COMMAND, "run", *arguments], env=os.environ | known_digests(ROOT), **how
    )
    return done.returncode, done.stdout


def test_pipe_gets_a_few_plain_lines_and_the_table(folder):
    status, output = run(folder, "table3", "--config", *SMALL, "seeds=2")
    assert status == 0
    assert "\x1b" not in output
    assert len(output.splitlines()) <= 25
    assert re.search(r"^\d+ of 7 jobs done.* left", output, re.MULTILINE)
    row = next(line for line in output.splitlines() if line.startswith("Full Pong  C-SWM "))
    written = (folder / "results/table3.md").read_text().splitlines()[2]
    assert row.split() == written.replace("|", "").split()
    assert "Wrote results/table3.csv, and beside it table3.md" in output


def test_deleted_form_of_a_table_is_made_again(folder):
    (folder / "results/table3.tex").unlink()
    assert run(folder, "results/table3.tex", "--config", *SMALL)[0] == 0
    assert (folder / "results/table3.tex").exists()


def test_extend_trains_only_the_seeds_that_the_record_lacks(folder):
    settings = ["--config", *SMALL, "methods=cswm"]
    contrastlab(folder, "record", "mine", *settings)
    shutil.rmtree(folder / "results/runs")
    said = contrastlab(folder, "extend", "table3", "--record", "mine", *settings, "seeds=2")
    assert [path.name for path in folder.glob("results/runs/*/*")] == ["seed1"]
    assert "mine has 2." in said
    [part] = read_record(folder / "mine")
    assert [row.seeds for row in part.outputs["table3"].rows] == [(0, 1)]
    assert not contrastlab(folder, "extend", "table3", "--record", "mine", *settings, "seeds=2")


def test_empty_group_builds_nothing(tmp_path):
    said = "There is nothing to build for experiments with these settings.\n"
    assert run(tmp_path, "experiments") == (0, said)


def test_verbose_gives_snakemakes_own_output(folder):
    status, output = run(folder, "--verbose", "--config", *SMALL)
    assert (status, "Building DAG of jobs" in output, "Wrote" in output) == (0, True, False)


@pytest.mark.parametrize("words", [("table3", "--dry-run"), ("-n", "table3", "--cores", "1")])
def test_output_is_known_by_name_beside_any_option_of_snakemake(tmp_path, words):
    status, output = run(tmp_path, *words, "--config", *SMALL)
    assert (status, "results/table3.csv" in output, "dry-run" in output) == (0, True, True)


def test_failure_is_one_line_and_status_knows_it(folder):
    config = [*SMALL, "training.learning_rate=1e30", "methods=cswm"]
    status, output = run(folder, "--config", *config)
    assert status == 1
    assert output.splitlines()[-1].startswith("contrastlab: the loss is not finite by step")
    assert "Error in rule" not in output
    assert re.search(r"^failed +\S+seed0 +the loss is not", contrastlab(folder, "status"), re.M)


def test_setting_without_its_flag_is_told_so(tmp_path):
    assert "write --config preset=smoke" in run(tmp_path, "table3", "preset=smoke")[1]


def test_mistyped_target_gets_the_nearest(tmp_path):
    assert run(tmp_path, "results/tabel3.csv") == (
        1,
        "contrastlab: results/tabel3.csv is not a table or figure; did you mean table3?\n",
    )


def test_terminal_shows_steps_and_ctrl_c_gives_one_line(folder):
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    build = subprocess.Popen(
        [*COMMAND, "run", "--cores", "1", "--config", *ENDLESS],
        cwd=folder,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        preexec_fn=lambda: os.login_tty(os.dup(0)),
        **streams,
    )
    os.close(terminal)
    shown = bytearray()

    def read():
        with suppress(OSError):  # once the build has closed the terminal
            shown.extend(chunk := os.read(screen, 4096))
            return chunk

    try:
        wait_for(
            lambda: (
                read() and re.search(rb"train +pong_full\S+, seed 0 +step [\d,]+ of 40,000", shown)
            )
        )
        listed = contrastlab(folder, "status", "table3", "--config", *ENDLESS)
        assert re.search(r"^running +\S+ +step [\d,]+ of 40,000$", listed, re.MULTILINE)
        assert len(re.findall(r"^waiting ", listed, re.MULTILINE)) == 1
        states = json.loads(contrastlab(folder, "status", "table3", "--json", "--config", *ENDLESS))
        assert sorted(states["table3"].values()) == ["running", "waiting"]
        os.killpg(build.pid, signal.SIGINT)
        while read():
            pass
        assert build.wait() == 130
    finally:
        with suppress(ProcessLookupError):
            os.killpg(build.pid, signal.SIGKILL)
        os.close(screen)
    assert shown.decode().strip().endswith("to continue: no finished work is lost.")
    assert not re.search("Error|Traceback|failed", shown.decode())
    assert re.search(r"^partial ", contrastlab(folder, "status"), re.MULTILINE)


def test_status_shows_what_the_folder_built(folder, tmp_path):
    rows = [line.replace("|", "").split() for line in contrastlab(folder, "status").splitlines()]
    assert rows[4:] == [["table3", "3", *"00000", "smoke"]]
    assert "Nothing has been built" in contrastlab(tmp_path, "status")


def test_status_is_quiet_when_its_reader_leaves(tmp_path):
    command = [*COMMAND, "status", "table3", "--config", "seeds=200"]
    done = subprocess.run(
        f"{subprocess.list2cmdline(command)} | head -1",
        shell=True,
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")
