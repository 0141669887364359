"""What the subcommands share."""

from argparse import Namespace
from typing import Any

from contrastlab.settings.sources import own_settings, parse_overrides, read_yaml


def overrides_of(options: Namespace) -> dict[str, Any]:
    return own_settings(*map(read_yaml, options.configfile), parse_overrides(options.config))
