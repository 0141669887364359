"""Fills in the generated parts of the README and the manual: `make docs`.

A page marks each as `<!-- generated: NAME -->`, up to `<!-- end -->`. NAME is a part of the
reference, an example, or a table that `contrastlab replay` writes from results/recorded.
`beside_published/NAME` adds the published rows to such a table.
"""

import re
import sys
import tempfile
from collections.abc import Iterator
from math import isnan
from pathlib import Path

import pandas as pd
from PIL import Image, PngImagePlugin

from contrastlab.cli import main
from contrastlab.papers.extensions.encoders import TUNING_GAMES
from contrastlab.records.page import compared_tables
from contrastlab.report.comparison import KEY
from contrastlab.report.comparison_figure import draw_comparison, drawn_cells
from contrastlab.report.labels import count_of, dataset_label, method_label
from contrastlab.report.typeset import TextTable, to_markdown
from docs.tools import benchmark, findings, idea, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PICTURES = [ROOT / f"docs/{name}.png" for name in ("comparison", "agreement", "recipe")]
PLACE = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)

# Table, data set, slots, scope, steps and the method that the paper sets against the baseline.
HEADLINES = [
    ("table1", "pong", 1, "global", 10, "cswm_ta"),
    ("table1", "space_invaders", 3, "global", 10, "cswm_ta"),
    ("table1", "space_invaders", 1, "global", 10, "cswm_ta"),
    ("table1", "shapes_immovable", 5, "global", 10, "cswm_er"),
    ("table3", "pong_full", 3, "global", 10, "cswm_er"),
    ("table3", "space_invaders_full", 3, "global", 10, "cswm_er"),
    ("table3", "space_invaders_full", 3, "local", 1, "cswm_er"),
]
RECIPE_SCORES = {"Global 10-step Hits@1": "hits1_global_10", "Local 1-step Hits@1": "hits1_local_1"}
PROBED = ["stdim_c", "bvsdim_gl_ll_0.80"]


def replay(folder: Path) -> None:
    if status := main(["replay", str(ROOT / "results/recorded"), "--to", str(folder)]):
        sys.exit(status)


def filled(page: Path, replayed: Path) -> str:
    def block(name: str) -> str:
        if name in reference.PARTS:
            return reference.PARTS[name]()
        if name == "benchmark":
            return to_markdown(benchmark.table(ROOT / "results/benchmark.json"))
        if name.startswith(("examples/", "workflow/")):
            return reference.example(ROOT / name)
        if name.startswith("beside_published/"):
            return to_markdown(_beside_published(replayed, name.partition("/")[2]))
        if made := {"headlines": _headlines, "claims": _claims, "recipe": _recipe}.get(name):
            return to_markdown(made(replayed))
        return (replayed / f"{name}.md").read_text("utf-8")

    return PLACE.sub(lambda at: f"{at[1]}{block(at[2])}{at[3]}", page.read_text("utf-8"))


def points(replayed: Path) -> str:
    """What the pictures show. It is kept in the files, as pixels depend on a machine's fonts."""
    cells = _cells(replayed)[["row", "model", "steps", "mean", "std", "seeds", "scale"]]
    return cells.to_csv() + to_markdown(_recipe(replayed))


def _cells(replayed: Path) -> pd.DataFrame:
    return drawn_cells(pd.read_csv(replayed / "comparison.csv"))


def _headlines(replayed: Path) -> TextTable:
    cells, rows = _cells(replayed), []
    for table, data, slots, scope, steps, method in HEADLINES:
        key = [table, data, slots, scope, steps]
        place = (cells[["table", "row", "slots", "scope", "steps"]] == key).all(axis=1)
        if len(pair := cells[place & cells["model"].isin(["cswm", method])]):
            score = f"{scope.capitalize()} {steps}-step Hits@1"
            names = f"C-SWM → {method_label(method)}"
            row = [f"{dataset_label(data)}; {count_of(slots, 'slot')}", score, names]
            rows.append([*row, *_both(pair, ["cswm", method], 1)])
    if len(pair := cells[cells["model"].isin(PROBED)]):
        games = ", ".join(map(dataset_label, pair["row"].unique()))
        rows.append([games, "Probe F1", "ST-DIM → BVS-DIM", *_both(pair, PROBED, 2)])
    headings = ["Data", "Score", "Methods", "Size of our run", "Our scores", "Published"]
    caption = "Means over seeds, and for F1 over games."
    return TextTable([("", heading) for heading in headings], rows, caption, text_columns=4)


def _both(pair: pd.DataFrame, methods: list[str], places: int) -> list[str]:
    means = pair.groupby("model")[["mean", "published_mean"]].mean().loc[methods]
    figures = (" → ".join(f"{mean:.{places}f}" for mean in means[side]) for side in means)
    sides = (
        [pair[pair["model"] == name] for name in methods]
        if pair["preset"].nunique() > 1
        else [pair]
    )
    return [" → ".join(map(_size, sides)), *figures]


def _size(cells: pd.DataFrame) -> str:
    scale = "full size" if set(cells["scale"]) == {"paper"} else cells["preset"].iloc[-1]
    fewest, most = int(cells["seeds"].min()), int(cells["seeds"].max())
    return f"{scale}, {f'{fewest} to ' * (fewest < most)}{count_of(most, 'seed')}"


def _beside_published(replayed: Path, name: str) -> TextTable:
    cells = pd.read_csv(replayed / "comparison.csv", dtype=dict.fromkeys(KEY, str))
    cells = cells.fillna(dict.fromkeys([*KEY, "scale"], ""))
    cells["scale"] = cells["scale"].mask(cells["scale"] == "other", cells["preset"])
    [table] = (table for table in compared_tables(cells) if table.output == name)
    rows = []
    for row in (row for row in table.rows if row.scale):
        run = [cell for cell in row.cells if cell]
        source = f"{row.scale}, {count_of(int(float(row.seeds)), 'seed')}"
        rows.append([*row.labels, source, *(cell.ours + " *" * cell.differs for cell in run)])
        rows.append([*[""] * len(row.labels), "published", *(cell.published for cell in run)])
    headings = [*(("", label) for label in [*table.labels, "Source"]), *table.columns]
    caption = (
        "Percent, on the test split, ranked as in Biza et al.'s program; mean ± standard deviation "
        "over seeds. Our rows name their preset. A * marks a score at the paper's settings that "
        "differs from the published one, by Welch's test with Holm's correction."
    )
    return TextTable(headings, rows, caption, text_columns=len(table.labels) + 1)


def _recipe(replayed: Path) -> TextTable:
    table, rows = pd.read_csv(replayed / "leaderboard.csv"), []
    ours, best = (table[table["model"] == name] for name in ("cswm_nce", "best_published"))
    for run, published in zip(ours.to_dict("records"), best.to_dict("records"), strict=True):
        for name, score in RECIPE_SCORES.items():
            figures = run[f"{score}_mean"], published[f"{score}_mean"], run[f"{score}_no_change"]
            if not isnan(figures[1]):
                cells = [*(f"{figure:.1f}" for figure in figures), f"{run['training_minutes']:.0f}"]
                rows.append([dataset_label(run["dataset"]), name, *cells])
    headings = ["Data", "Score", "Ours", "Published", "Control", "Training minutes"]
    caption = (
        f"At the papers' full size. Hits@1 is C-SWM-NCE's mean over {int(ours['seeds'].min())} "
        "seeds, beside the best of all Biza et al.'s models. Its control predicts that the code "
        "stays the same. F1 is centre prediction's mean over games at one seed, beside BVS-DIM's "
        "on the same games. Its control is an untrained encoder, with its features decorrelated "
        "as ours are. "
        "Minutes are for one run on one core of an AMD EPYC (Zen 3 or Zen 5)."
    )
    rows += _encoder_recipe(pd.read_csv(replayed / "leaderboard_encoders_seeds.csv"))
    return TextTable([("", heading) for heading in headings], rows, caption, text_columns=2)


def _encoder_recipe(runs: pd.DataFrame) -> Iterator[list[str]]:
    runs = runs.query("seed == 0")
    ours = runs.query("method == 'centre_prediction' and probe == 'benchmark'").set_index("game")
    control = runs.query("method == 'random_cnn' and probe == 'whitened'").set_index("game")
    untouched = ours.drop(TUNING_GAMES, errors="ignore")
    for name, part in [("run so far", ours), ("never tuned on", untouched)]:
        scores = part["f1"], part["f1_published"], control["f1"][part.index]
        cells = [*(f"{one.mean():.2f}" for one in scores), f"{part['training_minutes'].mean():.0f}"]
        yield [f"Atari: {count_of(len(part), 'game')} {name}", "Probe F1", *cells]


def _claims(replayed: Path) -> TextTable:
    columns = {
        "claim": "Claim",
        "published_verdict": "Published figures",
        "ours_verdict": "Ours, at the paper's settings",
        "other_scale_finding": "Ours, smaller",
    }
    claims = pd.read_csv(replayed / "claims.csv", keep_default_na=False)
    for name in list(columns)[1:]:
        cases = claims[name.rpartition("_")[0] + "_cases"]
        claims[name] += (" (" + cases + ")").where(cases != "", "")
    claims = claims[list(columns)]
    caption = "In brackets are the cases, such as games and slots. claims_cases.csv lists them."
    return TextTable(
        [("", name) for name in columns.values()], claims.to_numpy().tolist(), caption, 4
    )


def refresh(replayed: Path) -> None:
    idea.draw(ROOT / "docs/idea.png")
    for page in PAGES:
        page.write_text(filled(page, replayed), "utf-8")
    (about := PngImagePlugin.PngInfo()).add_text("Points", points(replayed))
    at_paper = _cells(replayed).query("scale == 'paper' and metric == 'hits1'")
    draw_comparison(at_paper.assign(changes=""), [replayed / "agreement.png"])
    findings.draw_recipe(_recipe(replayed).rows, replayed / "recipe.png")
    for path in PICTURES:
        with Image.open(replayed / path.name) as picture:
            picture.convert("RGB").save(path, pnginfo=about, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        replay(Path(folder))
        refresh(Path(folder))
