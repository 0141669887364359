"""Fetches a ready-trained warm-up agent."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from contrastlab.config.games import PUBLISHED_AGENTS
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import write_bytes

MOST_BYTES, PATIENCE_SECONDS = 50 * 10**6, 30


def download_agent(game: str, mirror: str, out: Path) -> None:
    """Job: stores the game's agent, if it has the checksum that we know."""
    path, sha256 = PUBLISHED_AGENTS[game]
    url = f"{mirror.rstrip('/')}/{path}"
    advice = f"Get that file in another way, and name it as full_atari.checkpoints.{game}"
    try:
        with urlopen(url, timeout=PATIENCE_SECONDS) as response:
            content = response.read(MOST_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise ContrastlabError(
            f"{url} could not be fetched ({error}): is this machine offline? {advice}"
        ) from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ContrastlabError(f"{url} is not the published agent, by its SHA-256. {advice}")
    write_bytes(out, content)
