"""The `contrastlab` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from contrastlab import __version__
from contrastlab.errors import ContrastlabError
from contrastlab.settings.sections import HORIZONS

ATARI_POOL = 100


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
    except ContrastlabError as error:
        print(f"contrastlab: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="contrastlab")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "score a model on episodes, by the C-SWM authors' ranking protocol"
    rank = commands.add_parser("rank", help=summary, description=summary)
    rank.set_defaults(command=_rank)
    rank.add_argument("model", type=Path, metavar="MODEL", help="a model.pt, ours or the authors'")
    rank.add_argument(
        "episodes", type=Path, metavar="EPISODES", help="an HDF5 file, ours or the authors'"
    )
    rank.add_argument(
        "--forgive-duplicates",
        action="store_true",
        help="count a miss as a hit if the nearest candidate has the same true state, as Table 3",
    )
    rank.add_argument("--json", action="store_true", help="print only a JSON list")
    return parser


def _rank(options: argparse.Namespace) -> None:
    # Imported here so that --help does not wait for torch.
    from contrastlab.cswm.model_file import load_model
    from contrastlab.cswm.scoring import EPISODES_AT_ONCE, score_model
    from contrastlab.episodes.authors import count_episodes, read_any_parts
    from contrastlab.training.device import choose_device

    model = load_model(options.model).to(choose_device("cpu", threads=1))
    first = next(read_any_parts(options.episodes, 1))
    count, parts = (
        count_episodes(options.episodes),
        read_any_parts(options.episodes, EPISODES_AT_ONCE),
    )
    atari = model.architecture.extractor == "medium"
    pool = min(ATARI_POOL, count) if atari else count
    try:
        horizons = [steps for steps in HORIZONS if steps <= max(first.steps, 1)]
        scores = score_model(model, parts, horizons, pool, options.forgive_duplicates)
    except ContrastlabError as error:
        raise ContrastlabError(f"{options.model} on {options.episodes}: {error}") from error

    if atari and pool < ATARI_POOL:
        note = f"with {pool} episodes, global scores are easier than in a pool of {ATARI_POOL}"
        print(f"contrastlab: {note}", file=sys.stderr)
    elif spare := count % pool:
        note = f"the last {spare} episodes fill no pool of {pool}, and are left out"
        print(f"contrastlab: {note}", file=sys.stderr)

    value = {score.key: round(score.value, 2) for score in scores}
    rows = [
        {
            "steps": steps,
            "hits1": value["authors", "global", steps, "hits1"],
            "mrr": value["authors", "global", steps, "mrr"],
            "hits1_local": value["authors", "local", steps, "hits1"],
        }
        for steps in horizons
    ]
    if options.json:
        print(json.dumps(rows))
        return
    print("Steps  Hits@1 (%)  MRR (%)  Local Hits@1 (%)")
    for row in rows:
        print("{steps:5}  {hits1:10.2f}  {mrr:7.2f}  {hits1_local:16.2f}".format(**row))
