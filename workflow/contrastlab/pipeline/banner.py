"""The lines that say, as a build starts, what it will make and with which settings."""

from collections.abc import Iterable
from contextlib import suppress

from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import correction_notices
from contrastlab.report.labels import dataset_label, listed_changes, method_label

MOST_NAMED = 6


def banner(build: Build, targets: Iterable[str]) -> str:
    """Names only the data sets, methods and changed settings that these targets use."""
    names: list[str] = []
    for target in targets:
        with suppress(ContrastlabError):  # any other file has no rows
            names += build.names_in(target)
    outputs = [build.outputs[name] for name in dict.fromkeys(names) if name in build.outputs]
    tables = (table for one in outputs for table in build.definitions[one.name].tables)
    used = [*outputs, *(build.outputs[table] for table in tables if table in build.outputs)]
    rows = [row for output in used for row in output.rows]
    preset = build.settings.preset

    lines = [f"contrastlab: preset {preset}" + _listed(", for", (one.name for one in outputs))]
    if preset != "paper":
        size = "Its scores mean nothing, as it" if preset == "smoke" else "This preset"
        lines[0] += f". {size} is scaled down. For the papers' size, add --config preset=paper"
    parts = [
        _listed("Data:", (dataset_label(row.dataset) for row in rows), between="; "),
        _listed("Methods:", (row.label or method_label(row.method) for row in rows), between="; "),
        _listed("Slots:", (str(row.slots) for row in rows if row.slots)),
        f"Seeds: {max(len(row.seeds) for row in rows)}" if rows else "",
    ]
    lines += [". ".join(filter(None, parts))] if rows else []
    changes = [change for one in used for change in build.captioned(one.name).changes]
    changes = changes if used else [*build.loaded.changes]
    if changes:
        lines.append(f"Changed from the preset: {'; '.join(listed_changes(changes))}")
    return "\n".join([*(f"{line}." for line in lines), *correction_notices(build.graph.specs)])


def _listed(heading: str, names: Iterable[str], between: str = ", ") -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - MOST_NAMED} more" if len(distinct) > MOST_NAMED else ""
    return f"{heading} {between.join(distinct[:MOST_NAMED])}{more}" if distinct else ""
