# Decides what runs again. Snakemake's own rules go by file times and by its notes in .snakemake/,
# so a copied folder would train again, and a stale table would pass for current.
import time

from contrastlab.settings.fingerprint import fingerprint
from contrastlab.workspace.stamps import is_current

STAMPS, IS_CURRENT = {}, {}  # by rule, as functions of its wildcards

NOW = ".snakemake/contrastlab/now"
if workflow.is_main_process:
    Path(NOW).parent.mkdir(parents=True, exist_ok=True)
    Path(NOW).write_text(str(time.time()))  # new content too, as Snakemake compares that


def once(name):
    """An input for a rule whose outputs are named by all that decides them.

    Once they exist it is a file that nothing makes, and Snakemake takes them as they are.
    """

    def blocker(wildcards):
        outputs = expand(getattr(rules, name).output, **wildcards)
        finished = workflow.is_main_process and all(map(os.path.exists, outputs))
        return [f"{outputs[0]} is finished, and is only made again if you delete it"] * finished

    return blocker


def renewed(name, step, told=lambda wildcards: None, after=lambda: [], **inputs):
    """The inputs of a rule whose outputs keep their names.

    Their stamp stands for the step's code and what it is `told`. If they were made from it, and
    `after` gives only tables that are current, no input's time counts. Otherwise NOW is newer.
    """

    def paths_of(wildcards):
        return {key: function(wildcards) for key, function in inputs.items()}

    def current(wildcards):
        log = Path(expand(getattr(rules, name).log, **wildcards)[0])
        earlier = (IS_CURRENT[rule](Named(given)) for rule, given in after())
        return is_current(log, STAMPS[name](wildcards), paths_of(wildcards)) and all(earlier)

    def with_now(wildcards):
        paths, flag = paths_of(wildcards) | {"now": [NOW]}, ancient if current(wildcards) else str
        return {key: list(map(flag, paths[key])) for key in paths}

    STAMPS[name] = lambda wildcards: fingerprint(step, told(wildcards))
    IS_CURRENT[name] = current
    return with_now


class Named(dict):
    __getattr__ = dict.__getitem__


def wanted_pictures(sources, scores):
    """Of those that `sources` maps to their files. None is worth making a deleted file again."""
    finished = all(map(os.path.exists, scores))
    wanted = [path for path in sorted(sources) if not finished or os.path.exists(sources[path])]
    return wanted if settings.pictures else []


def sources_of(runs, data, agents=()):
    """Each picture of these folders, and the file that it is drawn from."""
    kinds = [
        (runs, "runs/{}/loss.png", "runs/{}/loss.csv"),
        (data, "data/{}/sheet.png", "data/{}/episodes.h5"),
        (agents, "agents/{}/curve.png", "agents/{}/curve.csv"),
    ]
    return {
        f"results/{picture.format(name)}": f"results/{source.format(name)}"
        for names, picture, source in kinds
        for name in names
    }
