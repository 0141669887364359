"""The rows of the benchmark."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from contrastlab.bench.collecting import Collecting
from contrastlab.bench.work import Probing, Side, Work, cswm_steps, infomax_steps
from contrastlab.config.sections import suggest
from contrastlab.errors import ContrastlabError

ATARI = ("pong", "space_invaders", "pong_full", "space_invaders_full")


class Row(NamedTuple):
    kind: str
    data: str
    make: Callable[[Side], Work]

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.data}"


ROWS = [
    *(Row("cswm", data, cswm_steps) for data in (*ATARI, "shapes_immovable", "cubes_immovable")),
    *(
        Row(kind, data, partial(infomax_steps, method))
        for kind, method in [("stdim", "stdim_c"), ("bvsdim", "bvsdim_gl_ll_0.80")]
        for data in ("boxing_skip4", "pong_skip4")
    ),
    Row("probe", "boxing_skip4", Probing),
    *(Row("collect", data, Collecting) for data in ("pong", "space_invaders", "boxing_skip4")),
]


def chosen_rows(names: list[str]) -> list[Row]:
    """By their names or kinds. No name chooses all."""
    known = list(dict.fromkeys([*(row.kind for row in ROWS), *(row.name for row in ROWS)]))
    for name in names:
        if name not in known:
            raise ContrastlabError(f"--only: unknown row {name!r}; {suggest(name, known)}")
    return [row for row in ROWS if not names or {row.kind, row.name} & set(names)]
