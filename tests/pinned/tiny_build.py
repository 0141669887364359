"""Builds project/ and summarises each result. It uses only what every release can do.

Snakemake plans the jobs, and they run in this process: starting each would take twenty minutes.
"""

import contextlib
import hashlib
import json
import logging
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import pandas as pd
import torch
from PIL import Image

import contrastlab

TARGETS = ["negative_sampling", "bvsdim", "experiments"]
TARGETS += ["results/probes.csv", "results/protocols.csv"]
COMMAND = re.compile(r"python -m (contrastlab\S*) (.*)")
FOLDER = re.compile(r"results/(?:agents|data|runs|tunings)/[^/\s'\"]+")
# Pixels that were rounded from floats, and so may differ by a level between CPUs.
ROUNDED = ("decoded", "amdim")
# Jobs run in float64, so that rounding neither grows in training nor decides a close rank. These
# two cannot: the agent trains in processes of its own, and AMDIM's views are cropped in float32.
IN_FLOAT32 = re.compile(r"^agents/|-amdim-.*(pt|loss\.csv)$|/views-")
NOT_RESULTS = ("run.json", "summary.json", ".inputs.json", "validation.csv")


def make_project(folder):
    shutil.copytree(Path(__file__).with_name("project"), folder, dirs_exist_ok=True)
    # These names count every class of plugins.py, and so stay only where their folders exist.
    for run in ("pong-absolute-k3-40a4e495fc", "pong-nearest-k3-da5afbd6c9"):
        (folder / "results/runs" / run).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, count in [("walks", 15), ("more_walks", 3)]:
        actions = rng.integers(4, size=(count, 10))
        moves = np.array([[-2, 0], [0, 3], [2, 0], [0, -3]])[actions]
        starts = rng.integers(30, size=(count, 1, 2))
        places = np.concatenate([starts, moves], 1).cumsum(1) % 30
        frames = np.zeros((count, 11, 40, 40, 3), np.uint8)
        for episode, step in np.ndindex(count, 11):
            row, column = places[episode, step]
            frames[episode, step, row : row + 9, column : column + 9] = 250, 20 * step, 9 * episode
        np.savez(folder / f"{name}.npz", frames=frames, actions=actions, states=places)
    for number, frame in enumerate(np.concatenate(frames)):
        (side := folder / "photos" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame).save(side / f"{number}.bmp")


def build(folder, tables=True):
    """Yields each result's path and summary. Without `tables`, nothing is tabulated or drawn."""
    seen = set()
    make_project(folder)
    for draw in (False, tables):  # some jobs can be planned only once the tunings have chosen
        for module, arguments in _pending_jobs(folder):
            if draw or "results/logs/" not in arguments:
                with contextlib.chdir(folder):
                    _run(module, shlex.split(arguments))
                for path in _files_in(folder, FOLDER.findall(arguments)):
                    if (name := path.relative_to(folder / "results").as_posix()) not in seen:
                        seen.add(name)
                        yield name, summarise(path)
                        if path.suffix == ".pt" and IN_FLOAT32.search(name):
                            _replace_weights(path)


def _pending_jobs(folder):
    """Returns the module and arguments of each. Edited code keeps the names of released code."""
    command = [sys.executable, "-m", "contrastlab", "run", *TARGETS, "--dry-run", "-p"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | as_released(), capture_output=True, text=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return COMMAND.findall(done.stdout + done.stderr)


def as_released():
    """Returns the environment under which any code is named as the released code."""
    files = Path(contrastlab.__file__).parent.rglob("revisions.json")
    code = {
        step: one for path in files for step, one in json.loads(path.read_text())["code"].items()
    }
    return {"CONTRASTLAB_PLANNED_CODE": json.dumps({step: code[step]["digest"] for step in code})}


def _run(module, arguments):
    Path(arguments[arguments.index("--log") + 1]).parent.mkdir(parents=True, exist_ok=True)
    log = logging.getLogger("contrastlab")
    with (
        mock.patch.dict(os.environ),
        mock.patch.object(sys, "argv", [module, *arguments]),
        mock.patch.object(log, "handlers", []),
    ):
        agent = any(
            word.startswith("results/agents/") and word.endswith(".log") for word in arguments
        )
        torch.set_default_dtype(torch.float32 if agent else torch.float64)
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # if imported
                runpy.run_module(module, run_name="__main__")
        finally:
            torch.set_default_dtype(torch.float32)


def _files_in(folder, subfolders):
    for path in sorted({path for name in subfolders for path in (folder / name).rglob("*")}):
        result = path.suffix in (".h5", ".json", ".pt", ".csv", ".npz")
        if result and not path.name.endswith(NOT_RESULTS) and "shards" not in path.parts:
            yield path


def _replace_weights(path):
    """Later jobs get fixed weights, and not those whose rounding depends on the CPU."""
    stored, rng = torch.load(path), np.random.default_rng(0)
    for _, tensor in sorted(stored["weights"].items()):
        tensor.copy_(torch.from_numpy(rng.normal(size=tensor.shape)) / tensor[0].numel() ** 0.5)
    torch.save(stored, path)


def summarise(path):
    """Returns a digest of all but the floats, and then a few numbers for each group of floats."""
    digest, floats = hashlib.sha256(), []
    for name, value in sorted(_arrays(path).items()):
        array = np.asarray(value)
        digest.update(repr((name, array.shape)).encode())
        if array.dtype.kind == "f" or name in ROUNDED:
            floats.append(array.astype(float).ravel())
        elif array.dtype == np.uint8:
            digest.update(array.tobytes())
        else:
            digest.update(repr(array.tolist()).encode())
    # Each term of a loss stands alone, as one can be a thousand times another.
    groups = floats if path.name == "loss.csv" or not floats else [np.concatenate(floats)]
    return [digest.hexdigest()[:12], *map(_projections, groups)]


def _projections(values):
    """Returns the root mean square, and the lengths along two random directions."""
    directions = np.random.default_rng(0).normal(size=(2, values.size)) / np.sqrt(values.size)
    return [float(f"{x:.9g}") for x in (np.sqrt(np.mean(values**2)), *directions @ values)]


def agrees(path, pinned, found):
    """Whether two summaries of the file `path` differ by no more than CPUs do."""
    tolerance = 1e-2 if IN_FLOAT32.search(path) or "/decode" in path else 1e-6
    return pinned[0] == found[0] and all(
        np.allclose(a, b, rtol=0, atol=tolerance * a[0])
        for a, b in zip(pinned[1:], found[1:], strict=True)
    )


def _arrays(path):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            found = {name: value for name, value in file.attrs.items() if name != "about"}
            file.visititems(
                lambda name, item: found.update({name: item[:]} if hasattr(item, "shape") else {})
            )
        return {name: value for name, value in found.items() if name != "rewards"}  # no job's input
    if path.suffix == ".pt":
        return {name: tensor.numpy() for name, tensor in torch.load(path)["weights"].items()}
    if path.name == "loss.csv":
        terms = pd.read_csv(path).groupby("term")
        return {f"{term} {name}": rows[name] for term, rows in terms for name in ("step", "value")}
    if path.suffix == ".csv":
        return dict(pd.read_csv(path, keep_default_na=False).items())
    if path.suffix == ".npz":
        return dict(np.load(path))
    return dict(_leaves(json.loads(path.read_text())))


def _leaves(tree, prefix=""):
    if not isinstance(tree, dict | list):
        yield prefix, tree
        return
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from _leaves(branch, f"{prefix}/{key}")
