"""The three lists of packages must tell one story."""

import tomllib

import yaml
from packaging.requirements import Requirement

from tests.samples import ROOT


def test_pins_meet_the_floors_and_conda_repeats_them():
    lines = (ROOT / "envs/requirements.txt").read_text().splitlines()
    pins = dict(line.lower().split("==") for line in lines if not line.startswith("#"))
    assert not any("+" in version for version in pins.values()), "a local build is not portable"

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    floors = [Requirement(line) for line in project["dependencies"]]
    assert all(pins[floor.name] in floor.specifier for floor in floors)

    conda = yaml.safe_load((ROOT / "envs/conda.yaml").read_text())["dependencies"][-1]["pip"]
    in_jobs = {f"{floor.name}=={pins[floor.name]}" for floor in floors if floor.name != "snakemake"}
    assert {line.lower() for line in conda} == in_jobs
