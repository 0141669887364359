"""contrastlab keep."""

from argparse import Namespace

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import set_revision_aliases, unaliased_revision
from contrastlab.jobs.steps import RESULT_STEPS
from contrastlab.pipeline.folder import lock_folder
from contrastlab.pipeline.history import BuildHistory, read_history


def keep(options: Namespace) -> None:
    history = read_history()
    if not history.versions:
        raise ContrastlabError("nothing was built in this folder, so there is nothing to keep")
    if options.version and options.version > len(history.versions):
        raise ContrastlabError(f"there is no version {options.version}: see `contrastlab keep`")
    if options.version or options.undo:
        with lock_folder():
            _adopt(history, options.version)
    _show(history)


def _adopt(history: BuildHistory, version: int | None) -> None:
    """Makes the current code reuse the results of `version`. None undoes that."""
    for step in RESULT_STEPS:
        own = unaliased_revision(step)
        earlier = history.versions[version - 1].digests.get(step) if version else None
        for key in (own, f"{step} {own}"):
            history.same_code.pop(key, None)
        if earlier and earlier != own:
            history.same_code[f"{step} {own}"] = earlier
    history.save()


def _show(history: BuildHistory) -> None:
    set_revision_aliases(history.same_code)
    for number, version in enumerate(history.versions, 1):
        built = ", ".join(f"{preset} on {time}" for preset, time in version.built.items())
        changed = version.changed_steps()
        standing = f"differs in {', '.join(changed)}" if changed else "its results are in use"
        print(f"Version {number} (built {built}): {standing}.")
    print("If no difference can alter a result, `contrastlab keep N` uses those of version N.")
