# Decides what runs again. Snakemake's own rules go by file times and by its notes in .snakemake/,
# so a copied folder would train again, and a stale table would pass for current.
import time

from contrastlab.settings.fingerprint import stamp
from contrastlab.settings.fingerprint import step_of
from contrastlab.workspace.stamps import is_current

STAMPS, IS_CURRENT = {}, {}  # by rule, as functions of its wildcards

NOW, BEGAN = ".snakemake/contrastlab/now", time.time()
if workflow.is_main_process:
    Path(NOW).parent.mkdir(parents=True, exist_ok=True)
    Path(NOW).write_text(str(BEGAN))  # new content too, as Snakemake compares that


def once(name):
    """An input for a rule whose outputs are named by all that decides them.

    A step writes its first output last. Once that exists, this is a file that nothing makes, and
    Snakemake takes the outputs as they are.
    """

    def blocker(wildcards):
        outputs = expand(getattr(rules, name).output, **wildcards)
        finished = workflow.is_main_process and os.path.exists(outputs[0])
        return [f"{outputs[0]} is finished, and is only made again if you delete it"] * finished

    return blocker


def renewed(name, step, told=lambda wildcards: None, after=lambda: [], **inputs):
    """The inputs of a rule whose outputs keep their names.

    Their stamp stands for the step's code and what it is `told`. If they were made from it, and
    `after` gives only tables that are current, no input's time counts. Otherwise NOW is newer.
    """

    def variant(wildcards):
        return wildcards.get("report") or wildcards.get("name") or name.removeprefix("plot_")

    def paths_of(wildcards):
        return {key: function(wildcards) for key, function in inputs.items()}

    def current(wildcards):
        log = Path(expand(getattr(rules, name).log, **wildcards)[0])
        earlier = (IS_CURRENT[rule](Named(given)) for rule, given in after())
        return is_current(log, STAMPS[name](wildcards), paths_of(wildcards)) and all(earlier)

    def with_now(wildcards):
        paths, flag = paths_of(wildcards) | {"now": [NOW]}, ancient if current(wildcards) else str
        for output in map(Path, expand(getattr(rules, name).output, **wildcards)):
            if flag is str and output.exists() and output.stat().st_mtime >= BEGAN:
                os.utime(output, (BEGAN - 60,) * 2)  # from the future, by another machine's clock
        return {key: list(map(flag, paths[key])) for key in paths}

    STAMPS[name] = lambda wildcards: stamp(step_of(step, variant(wildcards)), told(wildcards))
    IS_CURRENT[name] = current
    return with_now


class Named(dict):
    __getattr__ = dict.__getitem__


def pictures(kind, names, coming):
    """Of these runs, data sets or agents. No picture is worth making a deleted file again.

    So its source must exist, or be `coming`: needed by a job that is still to run.
    """
    picture, source = {
        "runs": ("loss.png", "loss.csv"),
        "data": ("sheet.png", "episodes.h5"),
        "agents": ("curve.png", "curve.csv"),
    }[kind]
    found = [n for n in names if n in coming or os.path.exists(f"results/{kind}/{n}/{source}")]
    return [f"results/{kind}/{name}/{picture}" for name in sorted(found) if settings.pictures]


def absent(*parts):
    return not Path("results", *parts).exists()
