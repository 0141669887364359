"""A tuning's choice on disk."""

import json
from pathlib import Path

from contrastlab.errors import ContrastlabError
from contrastlab.files import Format, require_file

CHOICE = Format("contrastlab.choice", 1)


def read_choice(path: Path) -> tuple[int, float]:
    """The batch size and the learning rate."""
    require_file(path)
    try:
        content = json.loads(path.read_bytes())
        CHOICE.check(content, path)
        return int(content["batch_size"]), float(content["learning_rate"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ContrastlabError(f"{path} is damaged: delete it to choose again") from error
