"""Narrows a table or figure to the runs that have finished, in a way that keeps it fair."""

from collections.abc import Callable, Sequence

from contrastlab.jobs.outputs import Output
from contrastlab.papers import definition_of

Exists = Callable[[str], bool]
"""Says whether a file of scores is there, by its path from results/ or a record's root."""


def finished_part(output: Output, exists: Exists) -> Output | None:
    """Returns what is worth recording of an output, or None if nothing is."""
    done = [
        tuple(seed for seed in row.seeds if row.run and all(map(exists, row.paths(seed))))
        for row in output.rows
    ]
    policy = definition_of(output.name).when_unfinished
    if policy == "hide" and not all(done):  # a figure that lacked a point would mislead
        return None
    if policy == "same_seeds":
        done = _same_seeds(done, output.seeds)
    rows = (r.model_copy(update={"seeds": s}) for r, s in zip(output.rows, done, strict=True))
    kept = [number for number, seeds in enumerate(done) if seeds]
    return output.with_rows(rows).keeping(kept) if kept else None


def showable_part(output: Output, exists: Exists) -> Output | None:
    """Returns what can be shown of an output, or None if nothing can."""
    definition, finished = definition_of(output.name), finished_part(output, exists)
    if finished and definition.when_unfinished == "same_methods":
        return _largest_block(finished, definition.compares_with)
    return finished


def _same_seeds(done: list[tuple[int, ...]], seeds: Sequence[int]) -> list[tuple[int, ...]]:
    """Keeps as many rows as share one seed, each at all of the seeds that those rows share."""
    best = max(seeds, key=lambda seed: sum(seed in of_row for of_row in done))
    shared = tuple(s for s in seeds if all(s in of_row for of_row in done if best in of_row))
    return [shared if best in of_row else () for of_row in done]


def _largest_block(output: Output, reference: str | None) -> Output | None:
    """Keeps the most runs in which all games have the same methods and seeds, as means need."""
    done: dict[tuple[str, int | None], dict[int, set[str]]] = {}
    for row in output.rows:
        for seed in row.seeds:
            done.setdefault((row.dataset, row.frame_skip), {}).setdefault(seed, set()).add(
                row.method
            )

    blocks = []
    method_sets = {frozenset(methods) for by_seed in done.values() for methods in by_seed.values()}
    for methods in sorted(method_sets, key=sorted):
        if reference and not methods > {reference}:
            continue
        seeds_of = {game: {s for s, m in by.items() if methods <= m} for game, by in done.items()}
        for seeds in filter(None, seeds_of.values()):
            blocks.append(
                [
                    row.model_copy(update={"seeds": tuple(s for s in output.seeds if s in seeds)})
                    for row in output.rows
                    if row.method in methods and seeds <= seeds_of[row.dataset, row.frame_skip]
                ]
            )
    compared = [rows for rows in blocks if len({row.method for row in rows}) > 1]
    largest = max(compared or blocks, key=lambda rows: len(rows) * len(rows[0].seeds), default=None)
    return output.with_rows(largest) if largest else None
