# Decides what runs again. Snakemake's own rules go by file times and by its notes in .snakemake/,
# so a copied folder would train again, and a stale table would pass for current.
import time
from functools import cache

from contrastlab.settings.fingerprint import fingerprint
from contrastlab.workspace.stamps import is_current

STAMPS = Path(".snakemake/contrastlab/stamps")
JUDGES = {}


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
    """The inputs of a rule whose outputs keep their names, and `stamp` for its step's --stamp.

    The stamp is named after the step's code and what it is `told`. If the outputs were made from
    it, and `after` gives only tables that are current, no input's time counts. Otherwise the stamp
    is newer than any output.
    """

    def judged(wildcards):
        stamp = fingerprint(step, told(wildcards))
        paths = {key: function(wildcards) for key, function in inputs.items()}
        log = Path(expand(getattr(rules, name).log, **wildcards)[0])
        earlier = (JUDGES[rule](Named(given))[0] for rule, given in after())
        return is_current(log, stamp, paths) and all(earlier), stamp, paths

    def with_stamp(wildcards):
        current, stamp, paths = judged(wildcards)
        paths["stamp"] = [fresh_stamp(stamp)]
        return {key: list(map(ancient, paths[key])) for key in paths} if current else paths

    JUDGES[name] = judged
    return with_stamp


class Named(dict):
    __getattr__ = dict.__getitem__


@cache
def fresh_stamp(name):
    """With new content too, as Snakemake compares that of small files."""
    STAMPS.mkdir(parents=True, exist_ok=True)
    (STAMPS / name).write_text(str(time.time()))
    return str(STAMPS / name)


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
