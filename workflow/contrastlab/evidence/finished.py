"""Narrows a table or figure to the runs that have finished, such that it stays a fair one."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

from contrastlab.config.methods import REFERENCE
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob
from contrastlab.workspace.paths import AnyJob, probe_files, score_files

Has = Callable[[Path], bool]
"""Whether a file of scores is there, by its path from the root."""

HERE = Path()


def finished(job: AnyJob, has: Has) -> AnyJob | None:
    """None if nothing is left to show."""
    if isinstance(job, ReportJob):
        return _rows(job, has)
    if isinstance(job, OutputJob):
        entries = [e for e in job.entries if any(map(has, _files(job, entries=(e,))))]
        return job.model_copy(update={"entries": tuple(entries)}) if entries else None
    return _lines(job, has)


def _rows(job: ReportJob, has: Has) -> ReportJob | None:
    """Each row keeps its own seeds. A figure that lacked a point would mislead."""
    rows = []
    for row in (row for row in job.rows if row.run):
        each = {seed: row.model_copy(update={"seeds": (seed,)}) for seed in row.seeds}
        if seeds := tuple(s for s in each if all(map(has, _files(job, rows=(each[s],))))):
            rows.append(row.model_copy(update={"seeds": seeds}))
    enough = len(job.rows) if job.name.startswith("figure") else 1
    return job.model_copy(update={"rows": tuple(rows)}) if len(rows) >= enough else None


def _lines(job: ExperimentJob, has: Has) -> ExperimentJob | None:
    """All lines have the same seeds: the most lines that can, at all the seeds that they share."""
    done = [
        {seed for seed in job.seeds if all(map(has, _files(job, lines=(line,), seeds=(seed,))))}
        for line in job.lines
    ]
    kept = max(([n for n, own in enumerate(done) if seed in own] for seed in job.seeds), key=len)
    if not kept:
        return None
    lines = []
    for line in (job.lines[number] for number in kept):
        baselines = tuple(kept.index(number) for number in line.baselines if number in kept)
        lines.append(line.model_copy(update={"baselines": baselines}))
    seeds = tuple(seed for seed in job.seeds if all(seed in done[number] for number in kept))
    return job.model_copy(update={"lines": tuple(lines), "seeds": seeds})


def largest_block(job: OutputJob, has: Has) -> OutputJob | None:
    """The most runs in which all games have the same methods and seeds, as their means need."""
    done: dict[tuple[str, int], dict[int, set[str]]] = {}
    for entry, seed in product(job.entries, job.seeds):
        if all(map(has, _files(job, entries=(entry,), seeds=(seed,)))):
            done.setdefault((entry.game, entry.frame_skip), {}).setdefault(seed, set()).add(
                entry.method
            )

    blocks = []
    wanted = {frozenset(methods) for by_seed in done.values() for methods in by_seed.values()}
    for methods in sorted(wanted, key=sorted):
        seeds_of = {game: {s for s, m in by.items() if methods <= m} for game, by in done.items()}
        for seeds in filter(None, seeds_of.values()):
            games = [game for game in done if seeds <= seeds_of[game]]
            entries = [e for e in job.entries if (e.game, e.frame_skip) in games]
            entries = [e for e in entries if e.method in methods]
            if job.name != "games" or (REFERENCE in methods and len(methods) > 1):
                blocks.append((tuple(entries), tuple(s for s in job.seeds if s in seeds)))
    if not blocks:
        return None
    kept, at = max(blocks, key=lambda block: len(block[0]) * len(block[1]))
    return job.model_copy(update={"entries": kept, "seeds": at})


def files_of(job: AnyJob) -> list[Path]:
    return score_files(job, HERE) + (probe_files(job, HERE) if isinstance(job, ReportJob) else [])


def _files(job: AnyJob, **narrower: object) -> list[Path]:
    return files_of(job.model_copy(update=narrower))
