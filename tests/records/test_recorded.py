"""The committed record: it replays to the means of its files, and the manual quotes it."""

import pandas as pd
import pytest
from PIL import Image

from contrastlab.records.record import files_in_record, read_record
from docs.tools import refresh
from tests.samples import ROOT

pytestmark = pytest.mark.slow

RECORD = ROOT / "results/recorded"


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    refresh.replay(folder)
    return folder


def test_manual_quotes_the_record(replayed):
    for page in refresh.PAGES:
        assert page.read_text() == refresh.filled(page, replayed), "run `make docs`"
    for path in refresh.PICTURES:
        with Image.open(path) as picture:
            assert picture.text["Points"] == refresh.points(replayed), "run `make docs`"


def test_record_is_small_and_holds_only_what_it_lists():
    files = [path for path in RECORD.rglob("*") if path.is_file()]
    names = {path.relative_to(RECORD).as_posix() for path in files}
    assert names == {"record.json", *files_in_record(read_record(RECORD))}
    assert {path.suffix for path in files} <= {".csv", ".json", ".png", ".txt"}
    assert sum(path.stat().st_size for path in files) < 15e6


def test_replayed_cells_are_the_means_of_the_recorded_files(replayed):
    cells = pd.read_csv(replayed / "comparison.csv").query("paper == 'biza'").dropna(subset="mean")
    parts = {part.preset: part.outputs for part in read_record(RECORD)}
    assert len(cells) >= 24
    for cell in cells.itertuples():
        [row] = (
            row
            for row in parts[cell.preset][cell.table].rows
            if (row.dataset, row.method, row.slots) == (cell.row, cell.model, cell.slots)
        )
        files = RECORD.glob(f"runs/{row.run}/seed*/{row.file}")
        scores = pd.concat(map(pd.read_csv, files)).set_index(
            ["protocol", "scope", "steps", "metric"]
        )
        values = scores.sort_index().loc[
            [("authors", cell.scope, cell.steps, cell.metric)], "value"
        ]
        assert (cell.mean, cell.seeds) == (pytest.approx(values.mean(), abs=1e-3), len(values))
