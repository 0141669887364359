"""Writes the manual's reference from the code: settings, targets, commands and the Python API."""

import argparse
import inspect
import re
from collections.abc import Callable
from pathlib import Path

import contrastlab
from contrastlab.cli.arguments import parser
from contrastlab.config.load import PROJECT, preset_files
from contrastlab.jobs.outputs import SUFFIXES
from contrastlab.papers import PAPERS, extensions

API = {
    "Data": "collect read_episodes write_episodes write_minari labels Episodes",
    "Training": "train pretrain save_run load_run",
    "Evaluation": "encode predict rollout rank probe planning_success",
    "Pictures": "draw_slots draw_rollouts draw_plans",
    "For your own methods": "WorldModelMethod NCE InverseDynamics Transitions Index Shape "
    "time_aligned episodic EncoderMethod Frames FrameBatch RunSpec Architecture",
    "Parts that the built-in methods use": "info_nce SOAP warmup_cosine whitening Decoder "
    "frame_decoder to_device",
    "Errors": "ContrastlabError",
}


def example(path: Path) -> str:
    """Returns a file as a code block, or a folder's files, its code first."""
    files = sorted(path.glob("*.py")) + sorted(path.glob("*.yaml")) if path.is_dir() else [path]
    kinds = {".py": "python", ".yaml": "yaml"}
    return "\n".join(
        f'```{kinds[file.suffix]} title="{file.name}"\n{file.read_text("utf-8")}```\n'
        for file in files
    )


def settings() -> str:
    text = (PROJECT / "config.yaml").read_text("utf-8")
    _, *parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    sections = zip(parts[::2], parts[1::2], strict=True)
    intro = 'These are the papers\' values. "Ours" marks a choice that the papers leave open.\n'
    return intro + "".join(
        f"\n## {title}\n\n```yaml\n{body.strip()}\n```\n" for title, body in sections
    )


def presets() -> str:
    files = preset_files(PROJECT)
    return "\n".join(
        f"### {name}\n\n```yaml\n{files[name].read_text('utf-8')}```\n"
        for name in ("smoke", "quick", "overnight")
    )


def targets() -> str:
    groups = [*((paper.authors, paper.outputs) for paper in PAPERS), ("", extensions.OUTPUTS)]
    lines = ["| Target in `results/` | From | Shows |", "|---|---|---|"]
    for authors, outputs in groups:
        for one in outputs:
            source = authors if one.in_paper else "contrastlab"
            lines.append(f"| `{one.name}{SUFFIXES[one.rule][0]}` | {source} | {one.title} |")
    return "\n".join(lines) + "\n"


def commands() -> str:
    [group] = (one for one in parser()._actions if isinstance(one, argparse._SubParsersAction))
    text = ""
    for name, command in group.choices.items():
        text += f"\n## {name}\n\n{command.description}\n\n| Argument | Meaning |\n|---|---|\n"
        for action in command._actions[1:]:  # after --help
            value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
            words = [*action.option_strings, value, "..." * (action.nargs in ("*", "+"))]
            text += f"| `{' '.join(filter(None, words))}` | {action.help} |\n"
    return text.lstrip()


def python() -> str:
    assert sorted(" ".join(API.values()).split()) == sorted(contrastlab.__all__)
    text = ""
    for group, names in API.items():
        text += f"\n## {group}\n"
        for name in names.split():
            member = getattr(contrastlab, name)
            text += f"\n### {name}\n\n{_call(name, member)}{inspect.getdoc(member)}\n"
    return text.lstrip()


def _call(name: str, member: Callable[..., object]) -> str:
    """Returns the signature without its types, which name internal classes."""
    if isinstance(member, type) and issubclass(member, Exception):
        return ""
    empty = inspect.Parameter.empty
    bare = [one.replace(annotation=empty) for one in inspect.signature(member).parameters.values()]
    return f"`{name}{inspect.Signature(bare)}`\n\n".replace("<factory>", "{}")


PARTS = {part.__name__: part for part in (settings, presets, targets, commands, python)}
