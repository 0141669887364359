"""contrastlab rank."""

import json
import sys
from argparse import Namespace

from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import in_parts
from contrastlab.data.sources import open_source
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.ranking import score_model
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.storage.packs import unpacked
from contrastlab.training.device import choose_device

ATARI_POOL = 100


def rank(options: Namespace) -> None:
    with unpacked(options.model) as path:
        model = load_model(path / "model.pt" if path.is_dir() else path)
    model.to(choose_device("cpu", threads=1))
    source = open_source(options.episodes)
    first, count, parts = next(source.episodes()), len(source.lengths), in_parts(source.episodes())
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
