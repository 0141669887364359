"""contrastlab extend: trains the seeds that a record lacks, and adds them to it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from contrastlab.cli.arguments import RECORDED
from contrastlab.cli.report import add_finished
from contrastlab.cli.run import build_with_display, ordinary_build, snakemake_arguments
from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.progress import log
from contrastlab.records.best import with_all_seeds
from contrastlab.records.corrections import carry_over
from contrastlab.records.extending import (
    adopt_tuning_choices,
    lacking_files,
    require_same_data,
    require_same_rows,
    scored_outputs_in,
)
from contrastlab.records.record import Record, read_record
from contrastlab.records.replay import verdicts_of


def extend(options: Namespace) -> None:
    parser = ArgumentParser("contrastlab extend", add_help=False, allow_abbrev=False)
    parser.add_argument("--record", type=Path, default=RECORDED)
    own, others = parser.parse_known_args(options.arguments)
    if not (asked := ordinary_build(arguments := snakemake_arguments(others))):
        raise ContrastlabError(
            "extend takes only targets, --record, --config, --configfile, --cores, --jobs, "
            "--resources, --keep-going, --retries and --profile slurm"
        )
    build, targets = Build(command_line_settings(asked)), asked.targets or [DEFAULT_TARGET]
    names = [name for target in targets for name in scored_outputs_in(build, target)]
    carry_over(own.record, build.graph.specs)
    before, flags = read_record(own.record), [word for word in arguments if word not in targets]
    adopt_tuning_choices(build, names, before)
    recorded = {name for part in before for name in part.outputs}
    if not lacking_files(build, names, before) and recorded.issuperset(names):
        log.info("%s has all of these seeds: raise `seeds` to add more.", own.record)
        return
    # It takes a second round if a tuning must first choose a row's settings.
    for _ in range(2):
        require_same_rows(build, names, before, own.record)
        files = [file for file in lacking_files(build, names, before) if not Path(file).exists()]
        needed = (path for job in build.pending(files) for path in job.needs())
        episodes = sorted({path for path in needed if path.endswith("/episodes.h5")})
        _build_missing(episodes, flags)
        require_same_data(episodes, before, own.record)
        _build_missing(files, flags)
    add_finished(build, own.record, replace=False, extended=names)

    old, new = (_claims(parts, own.record) for parts in (before, read_record(own.record)))
    for claim, verdict, evidence in (one for one in new if one not in old):
        print(f"{verdict.capitalize()}: {claim} {evidence}")
    print(f"`contrastlab replay {own.record}` writes its tables and report.")


def _build_missing(files: list[str], flags: list[str]) -> None:
    if missing := [file for file in files if not Path(file).exists()]:
        build_with_display([*missing, *flags])


def _claims(parts: Sequence[Record], folder: Path) -> list[list[str]]:
    claims = verdicts_of(with_all_seeds(parts), folder).claims
    return list(claims[["claim", "ours_verdict", "ours_evidence"]].to_numpy().tolist())
