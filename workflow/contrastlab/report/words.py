"""The paper's words for our names, and the sentences that say how an output was made."""

from collections.abc import Iterable
from math import isnan

from contrastlab.settings.jobs import ReportJob, Row

DAGGER = "†"
ROW = ["Data set", "Model", "Slots"]
METHODS = {
    "cswm": "C-SWM",
    "cswm_ta": "C-SWM-TA",
    "cswm_er": "C-SWM-ER",
    "cswm_many": "C-SWM",
    "srn": "SRN",
    "world_model_ae": "World Model (AE)",
}
GRIDS = {
    "shapes": "2D Shapes, movable",
    "cubes": "3D Cubes, movable",
    "shapes_immovable": "2D Shapes, immovable",
    "cubes_immovable": "3D Cubes, immovable",
}
POLICIES = {
    "a3c": "an A3C agent trained by the workflow",
    "checkpoint": "a given baby-a3c checkpoint",
    "random": "uniform random actions",
}


def dataset(name: str) -> str:
    game = name.removesuffix("_full")
    return GRIDS.get(name) or ("" if game == name else "Full ") + game.replace("_", " ").title()


def model(method: str, beta: float | None) -> str:
    return METHODS[method] + ("" if beta is None else f" (β = {beta:g})")


def row(of: Row, collapsed: object) -> list[str]:
    """The cells under ROW."""
    return [dataset(of.dataset), marked(model(of.method, of.beta), collapsed), str(of.slots)]


def making(job: ReportJob, collapsed: Iterable[object]) -> str:
    """How the rows of a table were made."""
    several = any(len(one.seeds) > 1 for one in job.rows)
    over = f"On the test split; {'mean ± standard deviation over ' * several}{seeds(job)}."
    return " ".join([over, *origin(job)]) + collapse(collapsed)


def seeds(job: ReportJob) -> str:
    """As in "20 seeds (SRN: 5)"."""
    most = max(len(one.seeds) for one in job.rows)
    counts = {m: {len(one.seeds) for one in job.rows if one.method == m} for m in METHODS}
    if any(len(found) > 1 for found in counts.values()):  # of a build that is under way
        return f"{min(len(one.seeds) for one in job.rows)} to {most} seeds"
    fewer = "".join(f" ({METHODS[m]}: {n})" for m in counts for n in counts[m] if n < most)
    return (f"{most} seeds" if most > 1 else "one seed") + fewer


def origin(job: ReportJob) -> list[str]:
    """The preset, the warm-up, the user's changes and what is ours."""
    sentences = [preset(job.preset)]
    if policies := {dataset(one.dataset): POLICIES[one.policy] for one in job.rows if one.policy}:
        each = "; ".join(f"{policy} ({name})" for name, policy in policies.items())
        shared = set(policies.values())
        sentences.append(f"Warm-up: {shared.pop() if len(shared) == 1 else each}.")
    if job.changes:
        sentences.append(f"Changed from the preset: {'; '.join(job.changes)}.")
    if any(one.tuning for one in job.rows):
        sentences.append(
            "Tuned settings are ours, not the authors', and were chosen on validation."
        )
    if any(one.method == "srn" for one in job.rows):
        sentences.append("SRN's summary, steps and rate are ours too.")
    if any(one.method == "world_model_ae" for one in job.rows):
        sentences.append("The AE's design is contrastlab's, as the authors did not release theirs.")
    return sentences


def spread(mean: float, std: float, places: int = 1) -> str:
    if isnan(mean):
        return "-"
    return f"{mean:.{places}f}" + ("" if isnan(std) else f" ± {std:.{places}f}")


def marked(text: str, collapsed: object) -> str:
    return f"{text} {DAGGER}" if collapsed else text


def collapse(collapsed: Iterable[object]) -> str:
    """A sentence to append if anything was `marked`, or nothing."""
    meaning = "marks a collapsed encoder, which gives most states the same code."
    return f" {DAGGER} {meaning}" if any(collapsed) else ""


def collapse_of(names: Iterable[str]) -> str:
    """The same for a figure, from the names of the points that have one."""
    listed = "; ".join(dict.fromkeys(names))
    return f" An encoder has collapsed in: {listed}." if listed else ""


def preset(name: str) -> str:
    return f"Preset: {name}" + ("." if name == "paper" else ", scaled down from the paper.")


def changes(cells: Iterable[str]) -> str:
    """A sentence to append, from the column `changes` of several tables, or nothing."""
    listed = dict.fromkeys(change for cell in cells if cell for change in cell.split("; "))
    return f" Changed from the preset: {'; '.join(listed)}." if listed else ""
