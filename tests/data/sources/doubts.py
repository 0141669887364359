"""Answers a reader's doubts as a user would, by pasting the line that is true."""

import re
from pathlib import Path

import contrastlab as cl
from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.sources import user_settings
from contrastlab.config.yaml_text import parse_yaml
from contrastlab.data.episodes import concatenate
from contrastlab.data.sources import open_source


def offered(error):
    return re.findall(r"^    (.*  # .*)$", str(error), re.MULTILINE)


def read_entry(text):
    Path("contrastlab.yaml").write_text(text)
    entry = load_settings(PROJECT, user_settings()).settings.datasets["mine"]
    return concatenate(open_source(entry.file, entry.reading).episodes())


def read_with_answers(path, truth, kind="episodes"):
    """Returns the episodes, and the keys that were asked for. `truth` has the true lines."""
    text, asked = f"datasets:\n  mine:\n    {kind}: {path}\n", []
    while True:
        try:
            return read_entry(text), asked
        except cl.ContrastlabError as error:
            true = [line for line in offered(error) if parse_yaml(line).items() <= truth.items()]
            if not true:
                raise
            asked.append(true[0].partition(":")[0])
            text += f"    {true[0]}\n"
