"""contrastlab init."""

from argparse import Namespace

from contrastlab.config.load import PROJECT, preset_file
from contrastlab.config.sources import USER_CONFIG
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import write_text

HEADER = """\
# contrastlab reads this file when it runs in this folder, and --config overrides it.
# Below is every key, with the papers' value. To set one, remove the first "# " from its line and
# from the lines that it is nested in. What you leave as it is follows the preset.

preset: {preset}  # smoke, quick, overnight or paper
"""


def init(options: Namespace) -> None:
    if USER_CONFIG.exists():
        raise ContrastlabError(f"{USER_CONFIG} exists: edit it, or move it away first")
    shipped = (PROJECT / "config.yaml").read_text(encoding="utf-8")
    lines = shipped.partition("\npreset:")[2].splitlines()[1:]
    body = "".join(f"# {line}\n" if line else "\n" for line in lines)
    write_text(USER_CONFIG, HEADER.format(preset=preset_file(PROJECT, options.preset).stem) + body)
    print(f"Wrote {USER_CONFIG}.")
