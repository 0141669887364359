"""The error for data that can be read in several ways. It shows the lines that settle it."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from contrastlab.errors import ContrastlabError

Choice = tuple[str, Any, str]
"""A dotted key of an entry of `datasets`, its value, and when that is right."""


class Doubt(ContrastlabError):
    def __init__(self, doubt: str, choices: Sequence[Choice]) -> None:
        lines = (f"\n    {as_line(key, value)}  # {meaning}" for key, value, meaning in choices)
        super().__init__(
            f"{doubt}. Add the line that is true to its entry of `datasets` in contrastlab.yaml, "
            f"or pass it to read_episodes:{''.join(lines)}"
        )


def as_line(key: str, value: Any) -> str:
    """Returns one line of YAML, quoted where a user's name needs it."""
    plain: Mapping[str, Any] = json.loads(json.dumps({key: value}))
    text = yaml.safe_dump(plain, default_flow_style=True, width=math.inf, allow_unicode=True)
    return text.strip()[1:-1]
