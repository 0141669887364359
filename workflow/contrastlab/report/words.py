"""The paper's words for our names, and the sentences that say how an output was made."""

from collections.abc import Iterable

from contrastlab.settings.jobs import ReportJob

METHODS = {
    "cswm": "C-SWM",
    "cswm_ta": "C-SWM-TA",
    "cswm_er": "C-SWM-ER",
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


def seeds(job: ReportJob) -> str:
    """As in "20 seeds (SRN: 5)"."""
    counts = {row.method: len(row.seeds) for row in job.rows}
    most = max(counts.values())
    fewer = "".join(f" ({METHODS[m]}: {count})" for m, count in counts.items() if count < most)
    return (f"{most} seeds" if most > 1 else "one seed") + fewer


def origin(job: ReportJob) -> list[str]:
    """The preset, the warm-up, the user's changes and what is ours."""
    sentences = [preset(job.preset)]
    if policies := {dataset(row.dataset): POLICIES[row.policy] for row in job.rows if row.policy}:
        each = "; ".join(f"{policy} ({name})" for name, policy in policies.items())
        shared = set(policies.values())
        sentences.append(f"Warm-up: {shared.pop() if len(shared) == 1 else each}.")
    if job.changes:
        sentences.append(f"Changed from the preset: {'; '.join(job.changes)}.")
    if any(row.tuning for row in job.rows):
        sentences.append(
            "Tuned settings are ours, not the authors', and were chosen on validation."
        )
    if any(row.method == "srn" for row in job.rows):
        sentences.append("SRN's summary, steps and rate are ours too.")
    if any(row.method == "world_model_ae" for row in job.rows):
        sentences.append("The AE's design is contrastlab's, as the authors did not release theirs.")
    return sentences


def preset(name: str) -> str:
    return f"Preset: {name}" + ("." if name == "paper" else ", scaled down from the paper.")


def changes(cells: Iterable[str]) -> str:
    """A sentence to append, from the column `changes` of several tables, or nothing."""
    listed = dict.fromkeys(change for cell in cells if cell for change in cell.split("; "))
    return f" Changed from the preset: {'; '.join(listed)}." if listed else ""
