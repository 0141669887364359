"""A tuning's choice on disk."""

from pathlib import Path

from contrastlab.files import Format, read_json

CHOICE = Format("contrastlab.choice", 1)


def read_choice(path: Path) -> tuple[int, float]:
    """The batch size and the learning rate."""
    return read_json(
        path, CHOICE, lambda c: (int(c["batch_size"]), float(c["learning_rate"])), "choose"
    )
