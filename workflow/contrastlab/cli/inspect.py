"""contrastlab inspect: says how a file or folder will be read, and draws some of its frames."""

from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import SOURCES, CustomDataset, Reading, usual_kind
from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.own_splits import SPLITS
from contrastlab.config.sources import command_line_settings, leaves
from contrastlab.data.doubts import as_line
from contrastlab.data.episodes import Episodes
from contrastlab.data.importing import check_alike
from contrastlab.data.pixels import resized
from contrastlab.data.sources import open_source
from contrastlab.data.sources.source import Source, some
from contrastlab.data.splits import BINS, classes_of, whole_state
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import RESULTS

TILE = (96, 96)
MOST_VARIABLES = 20


def inspect(options: Namespace) -> None:
    settings = load_settings(PROJECT, command_line_settings(options)).settings
    name, path, entry = named_source(options.path, settings.datasets)
    reading = entry.reading if entry else Reading()
    try:
        sources = [source := open_source(path, reading)]
        if entry and entry.test:
            sources = [open_source(file, reading) for file in (entry.file, entry.test)]
            check_alike(sources[0], sources[1], entry.test)
    except ContrastlabError:
        print(f"Its entry of contrastlab.yaml so far:\n\n{_entry(name, path, entry, [])}\n")
        raise
    next(source.episodes())
    # Only now, so that a file which is refused does not wait for Matplotlib.
    from contrastlab.report.diagnostics import COLUMNS, ROWS, draw_contact_sheet

    count, are_images = len(source.lengths), max(source.lengths) == 1
    shown = set(np.linspace(0, count - 1, ROWS * COLUMNS if are_images else ROWS).astype(int))
    shapes, actions, states, tiles = Counter[tuple[int, ...]](), [], [], {}
    for number, one in enumerate(source.episodes()):
        shapes[one.frames.shape[1:]] += 1
        actions.append(one.observation_actions()[0])
        states += [] if one.states is None else [one.states.reshape(len(one.states), -1)]
        if number in shown:
            tiles[number] = np.stack([resized(frame, TILE) for frame in one.frames[:COLUMNS]])

    shortest, longest = min(source.lengths), max(source.lengths)
    length = f"{shortest} to {longest}" if shortest < longest else shortest
    sizes = [f"{height}x{width} with {channels} channel(s)" for channels, height, width in shapes]
    print(f"{path} is read as {source.kind}.")
    if are_images:
        print(f"Images: {count:,}, each made grey and 210x160")
        firsts, frames = list(tiles)[::COLUMNS], np.concatenate(list(tiles.values()))
        tiles = {n: frames[row * COLUMNS :][:COLUMNS] for row, n in enumerate(firsts)}
    else:
        print(f"Episodes: {count:,}, of {length} frames")
        print(f"Frames: {some(sizes)}; {one.stack} to an observation")
        print(f"Actions: {_actions(one, np.concatenate(actions))}")
    print(
        "Labels:",
        *(_labels(source, one, np.concatenate(states)) if states else ["none"]),
        sep="\n  " if states else " ",
    )
    if source.splits:
        print(f"Your split: {_counted(np.array(source.splits), dict(enumerate(SPLITS)))}")
    print(f"Rewards: {'none' if one.rewards is None else 'kept'}")
    needed = max(settings.ranking.horizons) + one.stack
    if not are_images and (short := sum(length < needed for length in source.lengths)):
        print(f"Too short for a world model: {short:,} episode(s)")
    for note in source.notes:
        print(f"Note: {note}")
    print(
        f"\nThis entry of contrastlab.yaml reads it so:\n\n{_entry(name, path, entry, sources)}\n"
    )
    sheet = options.sheet or RESULTS / "inspect" / f"{path.resolve().stem}.png"
    if sheet.suffix.lower() not in (".png", ".pdf"):
        raise ContrastlabError(f"{sheet} must end in .png or .pdf")
    draw_contact_sheet(tiles, path.resolve().name, sheet, "Image" if are_images else "Episode")
    print(f"Wrote {sheet}.")


def named_source(
    given: str, entries: Mapping[str, CustomDataset]
) -> tuple[str, Path, CustomDataset | None]:
    """An entry of `datasets` is found by its name or by its path, and says how it is read."""
    path = Path(given).expanduser()
    for name, one in entries.items():
        if name == given and one.gym:
            raise ContrastlabError(
                f"{name} is an environment: its build draws results/data/{name}-*/sheet.png"
            )
        if not one.gym and (name == given or one.file.resolve() == path.resolve()):
            return name, one.file, one
        if one.test and one.test.resolve() == path.resolve():
            return name, one.test, one
    if not path.exists():
        raise ContrastlabError(f"{path} does not exist")
    return "mine", path, None


def _entry(name: str, path: Path, given: CustomDataset | None, sources: list[Source]) -> str:
    """Adds to what the user gave all that the sources agree on."""
    found = [dict(leaves(one.reading.model_dump(exclude_defaults=True))) for one in sources]
    keys = {k: v for one in found[:1] for k, v in one.items() if found[-1].get(k) == v}
    kind = keys.pop("read_as", None) or ("episodes" if sources else usual_kind(path))
    own = given.model_dump(mode="json", exclude_defaults=True) if given else {kind: str(path)}
    first = {key: own[key] for key in (*SOURCES, "test") if key in own}
    lines = [as_line(*pair) for pair in (first | dict(leaves(own)) | keys).items()]
    return f"datasets:\n  {name}:\n" + "\n".join(f"    {line}" for line in lines)


def _actions(episode: Episodes, taken: NDArray[Any]) -> str:
    if episode.continuous:
        low, high = taken.min(initial=np.inf), taken.max(initial=-np.inf)
        return f"continuous, {episode.action_count} number(s) each, from {low:.3g} to {high:.3g}"
    if episode.action_count == 1:
        return "none"
    return f"{episode.action_count} discrete, taken {_counted(taken, {})}"


def _labels(source: Source, episode: Episodes, states: NDArray[Any]) -> list[str]:
    variables, lines = whole_state(episode.about.get("variables"), states.shape[1]), []
    for variable in variables[:MOST_VARIABLES]:
        values = states[:, variable.address]
        if (classes := len(np.unique(classes_of(values)))) < len(np.unique(values)):
            told = f"numbers from {values.min():g} to {values.max():g}, in {BINS} equal bins"
        else:
            words = dict(enumerate(source.classes.get(variable.name, ())))
            told = f"{classes} classes, {_counted(values, words)}"
        lines.append(f"{variable.name}: {told}")
    return lines + [f"and {len(variables) - len(lines)} more"] * (len(variables) > len(lines))


def _counted(values: NDArray[Any], words: dict[int, str]) -> str:
    counted = zip(*(part.tolist() for part in np.unique_counts(values)), strict=True)
    return some(
        [f"{words.get(value) or f'{value:.10g}'} ({count:,})" for value, count in counted], 12
    )
