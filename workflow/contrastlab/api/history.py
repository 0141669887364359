"""What `train` and `pretrain` show and keep while they run: a progress bar, and the curves."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.ranking import validation_scores
from contrastlab.interface.encoders import Frames
from contrastlab.progress import Progress, displaying_progress, log
from contrastlab.storage.files import VALIDATION, write_csv, write_rows
from contrastlab.training.loop import History
from contrastlab.training.state import CurvePoint
from contrastlab.training.watching import Watcher, watched_by

FILES = {"training": "loss.csv", "validation": "validation.csv"}
COLUMNS = ["data", *CurvePoint._fields]
SHOWN = ("hits1_global_10", "hits1_global_1", "loss")
"""The bar shows the first of these validation scores that there is."""


def ranking_watcher(train: Episodes, validation: Episodes, checks: int, forgive: bool) -> Watcher:
    if len(validation) < 2 or not validation.steps:
        raise ContrastlabError("validation needs at least 2 episodes, each with an action")
    shapes = [(one.stack, one.frames.shape[1:]) for one in (train, validation)]
    if shapes[0] != shapes[1] or validation.action_count > train.action_count:
        raise ContrastlabError("the validation episodes have other frames or actions than training")
    return Watcher(lambda model: validation_scores(model.cpu(), validation, forgive), checks)


def loss_watcher(frames: Frames, checks: int) -> Watcher:
    return Watcher(lambda method: {"loss": method.validation_loss(frames)}, checks)


@contextmanager
def showing(watcher: Watcher, progress: bool | None) -> Iterator[None]:
    """With `progress=None`, the bar is shown in a terminal or a notebook, and not in a pipe."""
    console = Console(stderr=True)
    if progress is None:
        progress = console.is_interactive or console.is_jupyter
    text = TextColumn("{task.description}", markup=False)
    columns = BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    bars = Bars(*columns, text, console=console, disable=not progress, redirect_stdout=False)
    task = bars.add_task("", total=None)

    def show(state: Progress) -> None:
        latest = {p.term: p.value for stage in watcher.stages.values() for p in stage.validation}
        shown = [f"validation {name} {latest[name]:.4g}" for name in SHOWN if name in latest]
        detail = ", ".join([state.detail, *shown[:1]])
        bars.update(task, completed=state.done, total=state.total, description=detail)

    with bars, displaying_progress(show), watched_by(watcher):
        yield


def history_table(stages: Mapping[str, History]) -> pd.DataFrame:
    rows = [("training", *point) for stage in stages.values() for point in stage.curve]
    rows += [("validation", *point) for stage in stages.values() for point in stage.validation]
    return pd.DataFrame(rows, columns=COLUMNS)


def write_history(folder: Path, history: pd.DataFrame) -> None:
    loss, scores = (
        history[history["data"] == data][list(CurvePoint._fields)].values.tolist() for data in FILES
    )
    write_csv(folder / FILES["training"], CurvePoint._fields, loss)
    # An empty file replaces that of a model which was saved here before.
    if scores or (folder / FILES["validation"]).exists():
        write_rows(folder / FILES["validation"], VALIDATION, CurvePoint._fields, scores)


def read_history(folder: Path) -> pd.DataFrame:
    rows = []
    for data, path in ((data, folder / name) for data, name in FILES.items()):
        try:
            table = pd.read_csv(path)
            rows += table.assign(data=data)[COLUMNS].values.tolist()
        except FileNotFoundError:
            continue
        except (KeyError, ValueError):  # the weights are still of use
            log.warning("%s is damaged, and is left out of the history", path)
    return pd.DataFrame(rows, columns=COLUMNS)
