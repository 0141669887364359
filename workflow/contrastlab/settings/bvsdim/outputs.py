"""The tables and figures of Mengistu et al., each as the entries that it needs."""

from collections.abc import Iterable

from contrastlab.config.games import labelled_games
from contrastlab.config.load import LoadedSettings
from contrastlab.config.methods import BASELINES, FIXED, REFERENCE, at_ratio, recipe
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP, Entry, OutputJob
from contrastlab.settings.bvsdim.plan import Plan

# Those that the paper's Table 1 leaves out at the larger frame skip.
NOT_AT_LARGER_SKIP = ("berzerk", "breakout", "frostbite", "qbert", "riverraid", "seaquest")
TABLE4_GAME = "boxing"


class Outputs:
    """An output that the games or methods leave with nothing to show is absent."""

    def __init__(self, loaded: LoadedSettings) -> None:
        self.loaded, self.settings = loaded, loaded.settings.bvsdim
        self.plan = Plan(loaded.settings)
        self.jobs: dict[str, OutputJob] = {}
        games, methods = self.settings.games, self.settings.methods
        ablated = [m for m in methods if m == REFERENCE or m.startswith("bvsdim")]
        compared = [m for m in ablated if "noise" not in m]

        self._add("table1", self._table1())
        self._add("table2", self._entries(games, methods))
        self._add("table3", self._entries(games, ablated))
        self._add("table4", self._entries([g for g in games if g == TABLE4_GAME], compared))
        self._add("ratios", self._ratios())
        if REFERENCE in compared and len(compared) > 1:
            self._add("games", self._entries(games, compared))
        self.sample = self._sample() if games else None
        """The name of the arrays that the picture of views draws."""

    def _add(self, name: str, entries: list[Entry]) -> None:
        everything = tuple(labelled_games())
        fewer = tuple(game for game in everything if game not in NOT_AT_LARGER_SKIP)
        if entries:
            self.jobs[name] = OutputJob(
                name=name,
                entries=tuple(entries),
                seeds=self.settings.seeds,
                papers_games={
                    self.settings.table1.frameskip.frames: fewer,
                    DEFAULT_SKIP: everything,
                },
                preset=self.loaded.settings.preset,
                changes=tuple(change for change in self.loaded.changes if _bears(change, name)),
            )

    def _entries(self, games: Iterable[str], methods: Iterable[str]) -> list[Entry]:
        settings = self.settings
        return [
            self.plan.entry(game, DEFAULT_SKIP, method, settings.training, settings.probe)
            for game in games
            for method in methods
        ]

    def _table1(self) -> list[Entry]:
        settings, table = self.settings, self.settings.table1
        training = table.training.applied_to(settings.training)
        probe = table.probe.applied_to(settings.probe)
        data = [(game, DEFAULT_SKIP) for game in settings.games]
        data += [(g, table.frameskip.frames) for g in settings.games if g in table.frameskip.games]
        return [
            self.plan.entry(game, skip, method, training, probe)
            for game, skip in data
            for method in (REFERENCE, "bvsdim_consecutive")
        ]

    def _ratios(self) -> list[Entry]:
        search = self.settings.ratios
        methods = [
            at_ratio(stem, ratio)
            for stem in ("bvsdim_gl", "bvsdim_gl_ll")
            for ratio in sorted(search.values)
        ]
        return self._entries([g for g in self.settings.games if g in search.games], methods)

    def _sample(self) -> str:
        """One method for each kind of view, since the loss does not change the views."""
        games, shown = self.settings.games, {}
        for method in [*FIXED, *self.settings.methods]:
            if method not in BASELINES:
                shown[recipe(method).views, recipe(method).ratio] = method
        game = TABLE4_GAME if TABLE4_GAME in games else games[0]
        return self.plan.sample(game, list(shown.values()))


def _bears(change: str, output: str) -> bool:
    """Whether a `key=value` can alter an output."""
    if "=" not in change or change.startswith(("compute=", "precision=")):
        return True
    section, _, key = change.partition(".")
    only = {"table1": "table1", "ratios": "ratios", "supervised": "table2"}
    return section == "bvsdim" and only.get(key.partition(".")[0], output) == output
