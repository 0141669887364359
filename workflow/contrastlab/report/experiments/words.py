"""The words for an experiment's lines and measures."""

from collections.abc import Collection

from contrastlab.config.methods import WITH_RATIO
from contrastlab.report import words
from contrastlab.report.bvsdim import words as second
from contrastlab.report.experiments.per_seed import ACCURACY, F1, LOSS
from contrastlab.report.tables import GLOBAL_AND_LOCAL, column, heading
from contrastlab.settings.experiments.jobs import ExperimentJob, Line

HEADINGS = {column(cell): heading(cell, with_scope=True) for cell in GLOBAL_AND_LOCAL} | {
    F1: ("", "Probe F1"),
    ACCURACY: ("", "Probe accuracy"),
    LOSS: ("", "Validation loss"),
}
PROTOCOLS = {"authors": "the authors'", "described": "the described"}


def method(name: str) -> str:
    if name in second.METHODS or WITH_RATIO.fullmatch(name):
        return second.method(name)
    return words.METHODS.get(name, name)


def line(of: Line, without: Collection[str] = ()) -> str:
    swept = ", ".join(f"{key} = {value}" for key, value in of.swept.items() if key not in without)
    return method(of.method) + (f" ({swept})" if swept else "")


def scores(job: ExperimentJob, measures: Collection[str]) -> str:
    if job.protocol:
        return (
            f"Global (G) and local (L) Hits@1 in percent, on the test split, by "
            f"{PROTOCOLS[job.protocol]} ranking protocol."
        )
    sentences = {
        F1: "Linear probes of the true state, on test frames.",
        LOSS: "Data without labels cannot be probed, and shows the lowest validation loss, which "
        "does not compare methods: easier views give a lower one.",
    }
    return " ".join(sentence for name, sentence in sentences.items() if name in measures)


def origin(job: ExperimentJob) -> str:
    return words.preset(job.preset) + words.changes(job.changes)
