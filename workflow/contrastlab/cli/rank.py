"""contrastlab rank."""

import json
import sys
from argparse import Namespace

from contrastlab.api.evaluation import rank_parts
from contrastlab.cli.inspect import named_source
from contrastlab.config.datasets import Reading
from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.sections import HORIZONS
from contrastlab.config.sources import user_settings
from contrastlab.data.episodes import in_parts
from contrastlab.data.sources import open_source
from contrastlab.errors import errors_of
from contrastlab.interface.model_files import load_world_model
from contrastlab.storage.packs import unpacked
from contrastlab.storage.scores import COLLAPSED_FROM
from contrastlab.training.device import choose_device

COLUMNS = {
    "hits1": ("global", "hits1"),
    "mrr": ("global", "mrr"),
    "hits1_local": ("local", "hits1"),
}


def rank(options: Namespace) -> None:
    with unpacked(options.model) as path:
        model = load_world_model(
            path / "model.pt" if path.is_dir() else path, None, options.copy_action
        )
    model.to(choose_device("cpu", threads=1))
    settings = load_settings(PROJECT, user_settings()).settings
    _, file, entry = named_source(str(options.episodes), settings.datasets)
    source = open_source(file, entry.reading if entry else Reading()).of_split("test")
    count, parts = len(source.lengths), in_parts(source.episodes())
    horizons = None if settings.ranking.horizons == HORIZONS else settings.ranking.horizons
    with errors_of(f"{options.model} on {options.episodes}"):
        scores, pool = rank_parts(model, parts, count, None, options.forgive_duplicates, horizons)

    notes = [f"ranked in pools of {pool} episodes"]
    notes += [f"the last {count % pool} fill no pool, and are left out"] * bool(count % pool)
    notes += ["the model has collapsed"] * (scores[0].tied >= COLLAPSED_FROM)
    print(f"contrastlab: {'; '.join(notes)}", file=sys.stderr)

    by_key = {score.key: score for score in scores}
    rows = {
        steps: [by_key["authors", scope, steps, metric] for scope, metric in COLUMNS.values()]
        for steps in dict.fromkeys(score.steps for score in scores)
    }
    if options.json:
        values = ([steps, *(round(one.value, 2) for one in rows[steps])] for steps in rows)
        print(json.dumps([dict(zip(["steps", *COLUMNS], row, strict=True)) for row in values]))
        return
    print("Steps  Hits@1 (%)  MRR (%)  Local Hits@1 (%)")
    for field, label in [("value", ""), ("no_change", "  no change"), ("chance", "  chance")]:
        for steps, row in rows.items():
            hits, mrr, local = (getattr(score, field) for score in row)
            print(f"{steps:5}  {hits:10.2f}  {mrr:7.2f}  {local:16.2f}{label}")
