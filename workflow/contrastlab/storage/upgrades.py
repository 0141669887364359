"""Brings what earlier releases stored to today's form, as it is read. Files are never rewritten.

Each function takes the content of any version, and returns today's unchanged.
"""

from collections.abc import Mapping
from typing import Any

Content = dict[str, Any]


def upgraded_model(content: Mapping[str, Any], is_encoder: bool) -> Content:
    """A world model without classes had no architecture, and stays so: its weights show it."""
    upgraded: Content = {"classes": {}, **content}
    if is_encoder and "architecture" not in content:
        channels = len(content["weights"].get("lower.0.bias", [0]))
        upgraded["architecture"] = {"input_channels": 1, "image_size": (210, 160)}
        upgraded["architecture"]["channels"] = channels
    elif (sizes := content.get("architecture")) and "objects" not in sizes:
        objects = 0 if sizes["extractor"] == "medium" else sizes["slots"]
        upgraded["architecture"] = {**sizes, "objects": objects}
    return upgraded


def upgraded_learner(state: Content, wanted: Mapping[str, Any]) -> Content:
    """In a checkpoint, the built-in world models stored their model and not the whole method."""
    upgraded = {"numbers": {}, **state}
    for key in upgraded.keys() & {"weights", "kept"}:
        if wanted.keys().isdisjoint(state[key]):
            upgraded[key] = {f"model.{name}": tensor for name, tensor in state[key].items()}
    return upgraded


def upgraded_digests(digests: dict[str, str], released: Mapping[str, str]) -> dict[str, str]:
    """In builds.json, the methods of a kind had one revision. They still share the `released`."""
    upgraded = dict(digests)
    for kind, first in [("train_cswm", "train_cswm/cswm"), ("pretrain", "pretrain/stdim_c")]:
        sharing = (step for step, revision in released.items() if revision == released[first])
        upgraded |= dict.fromkeys(sharing, digests[kind]) if kind in digests else {}
    return upgraded


def upgraded_record(content: Content) -> list[Content]:
    """Returns a record's parts. Versions 1 and 2 were one part."""
    if content["version"] == 1:
        content["outputs"] = {name: _output(name, old) for name, old in content["outputs"].items()}
    parts: list[Content] = content["parts"] if content["version"] >= 3 else [content]
    for name, output in (pair for part in parts for pair in part.get("outputs", {}).items()):
        for row in output.get("rows", ()):
            if content["version"] < 3:
                row["at_scale"] = row["run"] in content.get("at_scale", {}).get(name, ())
            if content["version"] < 5:
                files = (row.pop(key, None) for key in ("probe_file", "planning_file"))
                row["more_files"] = [file for file in files if file]
    return parts


def _output(name: str, old: Content) -> Content:
    """Version 1 had `rows` for Biza et al., `entries` for Mengistu et al. and `lines` otherwise."""
    kept = ("method", "run", "slots", "beta", "negatives", "policy", "frame_skip", "swept")
    kept_too = ("tuning", "batch_size", "learning_rate", "baselines")
    rows = []
    for part in old.get("rows") or old.get("entries") or old["lines"]:
        stem = (
            f"scores-{part['scoring']}" if "rows" in old else part.get("probe") or part["scoring"]
        )
        rows.append(
            {key: part[key] for key in (*kept, *kept_too) if key in part}
            | {"dataset": part.get("dataset") or part["game"], "file": f"{stem}.csv"}
            | {"seeds": part.get("seeds") or old["seeds"]}
            | {"probe_file": part.get("probing") and f"{part['probing']}.csv"}
        )
    about: Content = {key: old[key] for key in ("preset", "changes", "protocol") if key in old}
    return {"name": name, "rows": rows, "sweep": old.get("keys", ()), **about}
