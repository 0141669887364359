"""Runs real Snakemake in a folder."""

import re
import subprocess
import sys

from tests.samples import ROOT

TABLE = "results/table3.csv"


def snakemake(folder, *config, target=TABLE, cores=2, dry=False, fails=False):
    command = [sys.executable, "-m", "snakemake", target, "--snakefile", ROOT / "Snakefile"]
    command += [
        "--cores",
        str(cores),
        *["--dry-run", "--printshellcmds"] * dry,
        "--config",
        *config,
    ]
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert bool(done.returncode) == fails, done.stdout[-4000:]
    return done.stdout


def contrastlab(folder, *arguments):
    """What the command prints."""
    command = [sys.executable, "-m", "contrastlab", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def jobs(output):
    """The counts in Snakemake's table of jobs."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def rules(files):
    """The names of those that these files of workflow/rules define."""
    text = "".join(path.read_text() for path in ROOT.glob(f"workflow/rules/{files}.smk"))
    return set(re.findall(r"^(?:rule|checkpoint) (\w+):", text, re.MULTILINE))
