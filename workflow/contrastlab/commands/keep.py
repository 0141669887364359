"""contrastlab keep."""

from argparse import Namespace

from contrastlab.errors import ContrastlabError
from contrastlab.settings import fingerprint
from contrastlab.workspace.folder import claim
from contrastlab.workspace.history import read_history


def keep(options: Namespace) -> None:
    history = read_history()
    fingerprint.treat_as_same(history.same_code)
    now = fingerprint.code_of_results()
    # Not simply the last build, which may be one that was stopped when it began to train again.
    before = next((code for code in reversed(history.code) if code != now), None)
    if before is None:
        raise ContrastlabError("no build in this folder used other code: there is nothing to keep")
    changed = [step for step in now if before.get(step, now[step]) != now[step]]
    print(f"The code of these steps has changed: {', '.join(changed)}.")
    if not options.yes:
        print("If that cannot alter a result, `contrastlab keep --yes` keeps the earlier ones.")
        return
    with claim():
        history.same_code |= {fingerprint.own_code(step): before[step] for step in changed}
        history.code = [code for code in history.code if code != now]
        history.save()
    print("Their earlier results now count as this code's.")
