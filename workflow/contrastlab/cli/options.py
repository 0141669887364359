"""What the subcommands share."""

from argparse import Namespace
from typing import Any

from contrastlab.config.sources import parse_overrides, read_yaml, user_settings


def overrides_of(options: Namespace) -> dict[str, Any]:
    return user_settings(*map(read_yaml, options.configfile), parse_overrides(options.config))
