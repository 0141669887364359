"""The paper's words for our names, and the sentences that say how an output was made."""

from contrastlab.config.methods import recipe
from contrastlab.report import words
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP, OutputJob

METHODS = {
    "stdim_c": "ST-DIM (C)",
    "stdim_r": "ST-DIM (R)",
    "amdim": "AMDIM",
    "bvsdim_consecutive": "BVS-DIM (GL, consecutive)",
    "supervised": "Supervised",
    "random_cnn": "Random CNN",
    "majority": "Majority",
}
CATEGORIES = {
    "small_object_localization": "Small object localization",
    "agent_localization": "Agent localization",
    "other_localization": "Other localization",
    "score_clock_lives_display": "Score, clock and lives display",
    "misc_keys": "Miscellaneous",
}


def method(name: str) -> str:
    if name in METHODS:
        return METHODS[name]
    noise = "-N" if recipe(name).views == "noise" else ""
    return f"BVS-DIM{noise} ({objective(name)}-{name.rpartition('_')[2]})"


def objective(name: str) -> str:
    return "GL-LL" if recipe(name).local_local else "GL"


def game(name: str) -> str:
    return name.replace("_", " ").title()


def skip(frames: int) -> str:
    return "NoFrameskip" if frames == DEFAULT_SKIP else "Frameskip"


def count(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number} {noun}s"


def over_seeds(seeds: tuple[int, ...]) -> str:
    return "mean ± standard deviation over " * (len(seeds) > 1) + count(len(seeds), "seed")


def origin(job: OutputJob) -> str:
    """The preset, the user's changes and what is ours."""
    sentences = [words.preset(job.preset)]
    if job.changes:
        sentences.append(f"Changed from the preset: {'; '.join(job.changes)}.")
    if any(entry.method.startswith("bvsdim") for entry in job.entries):
        sentences.append("BVS-DIM's loss is our reading of the paper's, which diverges as printed.")
    return " ".join(sentences)
