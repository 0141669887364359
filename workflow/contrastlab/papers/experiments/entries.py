"""Turns an entry of an experiment's `methods` into a class, its options and its settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from contrastlab.config.custom import CustomFunction, check_call
from contrastlab.config.experiment_methods import ExperimentMethod
from contrastlab.config.load import PACKAGE
from contrastlab.config.methods import BASELINES, METHODS, Method, method_named, with_part
from contrastlab.config.named_files import strings_in
from contrastlab.config.sections import ProbeName
from contrastlab.config.sources import leaves, normalized
from contrastlab.config.user_code import parsed
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, dataset_by_name
from contrastlab.jobs.frames import frames_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.names import find_runs_by_earlier_digest
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.rows import plan_frozen_row, plan_row
from contrastlab.jobs.scores import check_rankings

_OWN_SECTIONS = {key.partition(".")[0] for one in METHODS.values() for key in one.settings}
# Any other setting would change what the method is tested on, or how.
FOR_ONE_METHOD = re.compile(
    rf"(?!probes\.)(.*\.)?(training|network|supervised)\..*|({'|'.join(_OWN_SECTIONS)})\..*"
    r"|compute|precision|grids\.slot_size"
)


def place_of(entry: ExperimentMethod) -> str | None:
    """Returns `file.py:name` of what takes the entry's options."""
    if not entry.method or entry.method in BASELINES:
        return entry.function
    module, _, name = method_named(entry.method).built_in.place.partition(":")
    return f"{PACKAGE}/methods/{module}.py:{name}"


def method_keys(entry: ExperimentMethod) -> dict[str, str]:
    """Returns the settings that are a built-in method's options, by option."""
    return METHODS[entry.method].option_keys if entry.method in METHODS else {}


class Entry:
    def __init__(self, given: ExperimentMethod, swept_options: Mapping[str, Any]) -> None:
        """`swept_options` has the first value of each swept option that it gets."""
        self.given, self.options = given, dict(given.options)
        self.settings = self._own_settings()
        if not given.function and (twice := swept_options.keys() & method_keys(given)):
            raise ContrastlabError(f"sweep {method_keys(given)[min(twice)]}, which is a setting")
        if twice := swept_options.keys() & self.options:
            raise ContrastlabError(f"{min(twice)} is swept, and so cannot be among `options`")
        self.options |= swept_options
        self.code, self.native_frames = None, given.native_frames
        if given.function:
            self.code = code = CustomFunction.at(given.function, self.options, given.arguments)
            find_runs_by_earlier_digest(code.code, code.code_now(with_classes=True))
            self.native_frames |= code.takes_native_frames()
        elif self.options and not (place := place_of(given)):
            raise ContrastlabError(f"{given.method} has no options")
        elif self.options:
            tree, name = parsed(Path(str(place).rpartition(":")[0])), str(place).rpartition(":")[2]
            check_call(tree, f"{given.method}:{name}", given.arguments, [*self.options])

    def _own_settings(self) -> dict[str, Any]:
        """Returns them by dotted keys. An option that is also a setting is checked as one."""
        settings = dict(leaves(normalized(self.given.settings)))
        for key in [*settings]:
            if not FOR_ONE_METHOD.fullmatch(key):
                raise ContrastlabError(
                    f"{key} cannot be among the settings of {self.given.name} alone, which may be "
                    "those of its training and networks: move it to the experiment's `settings`"
                )
            if not self.given.predicts and key.startswith(("training.", "network.")):
                settings[f"bvsdim.{key}"] = settings.pop(key)
        keys = method_keys(self.given)
        return settings | {keys[one]: self.options.pop(one) for one in keys if one in self.options}

    @property
    def changes(self) -> tuple[str, ...]:
        options = {} if self.code else self.given.options
        own = {key: value for key, value in options.items() if key in self.options}
        return tuple(f"{key}={value}" for key, value in (self.settings | own).items())

    def plan(
        self, plan: Plan, dataset: str, slots: int, swept: Mapping[str, Any], probe: ProbeName
    ) -> tuple[Row, Dataset]:
        """Adds the jobs of one row. `swept` has the values of the swept options."""
        given, code = self.given, self.code
        options = {key: swept.get(key, value) for key, value in self.options.items()}
        if code:
            code = code.model_copy(update={"options": options})
            if any(strings_in(swept)):  # which may name files
                code = code.model_copy(update={"code": code.code_now()})
        method: Method | str = str(given.method)
        if code and not given.frozen:
            method = with_part(given.base, given.kind, code)
            method = method.model_copy(update={"native_frames": self.native_frames})
            method = method.with_options(local_local=given.local_local) if given.views else method
        elif given.method and given.method not in BASELINES:
            method = method_named(given.method).with_options(**options)
        native = getattr(method, "native_frames", self.native_frames)
        if not given.predicts:
            data = frames_dataset(plan, dataset, native=native)
        else:
            data = dataset_by_name(plan, dataset, native)
        if code and given.frozen:
            return plan_frozen_row(plan, data, code, given.weights, probe), data
        row = plan_row(plan, data, method, slots * given.predicts, probe=probe)
        check_rankings(plan.graph, row)
        return row, data
