"""All that we use of Snakemake and that it does not document. pyproject.toml bounds its version."""

import signal
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any


class Invocation:
    """How Snakemake was called. It sets most of this only after it has read the Snakefile."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.is_main: bool = workflow.is_main_process
        """False inside a cluster's job, which reads the Snakefile again."""
        # As they were typed, since Snakemake's own `config` has lost quotes and types.
        self.config_files: Collection[Path] = workflow.config_settings.configfiles
        self.config_pairs: Collection[str] = workflow.config_settings.config_args

    @property
    def targets(self) -> list[str]:
        return [*map(str, self._workflow.dag_settings.targets)]

    def forced(self) -> tuple[list[str], bool]:
        """Returns the rules and files of -R and -f, and whether -F was given."""
        given = self._workflow.dag_settings
        return [*map(str, given.forcerun), *self.targets * given.forcetargets], given.forceall

    @property
    def runs_locally(self) -> bool:
        return bool(self._workflow.local_exec)

    @property
    def only_touches(self) -> bool:
        return bool(self._workflow.touch)

    @property
    def shares_files(self) -> bool:
        shared = {usage.name for usage in self._workflow.storage_settings.shared_fs_usage}
        return shared >= {"INPUT_OUTPUT", "SOURCES"}

    def group(self, rule: str, run: str, count: int) -> str:
        """Returns a group in which `count` seeds share a job. Only a command line can say that."""
        given = self._workflow.group_settings
        given.group_components = {rule: count, **given.group_components}
        self._workflow.parent_groupids[name := f"{rule}-{run}"] = rule
        return name


def handle_sigterm_in_a_thread() -> None:
    """Avoids a deadlock: Snakemake's handler takes a lock that the interrupted code may hold."""
    handler = signal.getsignal(signal.SIGTERM)
    if callable(handler) and threading.current_thread() is threading.main_thread():
        signal.signal(
            signal.SIGTERM,
            lambda *arguments: threading.Thread(
                target=handler, args=arguments, daemon=True
            ).start(),
        )
