# The files that the first paper's jobs read, and what the rules of both papers share.
from contrastlab.workspace.build import choice_of
from contrastlab.workspace.folder import RESULTS
from contrastlab.workspace.paths import probe_files
from contrastlab.workspace.paths import score_files


def table_forms(stem, category):
    """`category` is its place in `snakemake --report`."""
    return [report(f"{stem}.csv", category=category), f"{stem}.md", f"{stem}.tex"]


def figure_forms(stem, category):
    return [f"{stem}.pdf", report(f"{stem}.png", category=category)]


def one_of(names):
    """A pattern for these names alone, so that no rule claims a folder outside the plan."""
    return "|".join(names) or "(?!)"


wildcard_constraints:
    agent=one_of(plan.data.agents),
    sharded=one_of(name for name, job in splits.items() if job.step == "collect"),
    whole=one_of(name for name, job in splits.items() if job.step != "collect"),
    run=one_of(plan.runs),
    scoring=one_of(plan.scorings),
    tuning=one_of(plan.tunings),
    decoder=one_of(plan.decoders),
    seed=r"0|[1-9]\d*",
    shard=r"\d+",


def episodes_of(data):
    return f"results/data/{data}/episodes.h5"


def patches_of(wildcards):
    job = plan.runs[wildcards.run]
    if job.extractor == "large" or not job.arithmetic.allows_fast_path or settings.device == "cuda":
        return []
    return expand(rules.index_patches.output, data=job.data, extractor=job.extractor)


def trained_agent_of(wildcards):
    job = splits[wildcards.sharded]
    return f"results/agents/{job.agent}/agent.pt" if job.policy == "a3c" else []


def checkpoint_of(wildcards):
    job = splits[wildcards.sharded]
    return str(plan.data.checkpoint(job.game).resolve()) if job.policy == "checkpoint" else ""


def scores_of(run, seeds, scoring):
    return [f"results/runs/{run}/seed{seed}/scores-{scoring}.csv" for seed in seeds]


def candidates_of(wildcards):
    job = plan.tunings[wildcards.tuning]
    return [path for c in job.candidates for path in scores_of(c.run, job.seeds, job.scoring)]


def checked(output):
    with or_refuse():
        build.check(output)
    wanted.add(output)
    return output


def report_of(wildcards):
    """With the runs chosen so far. Snakemake asks again whenever a tuning ends.

    `checkpoints.tune.get` is not used: while it waits, Snakemake takes a stale table for current.
    """
    with or_refuse():
        return build.settled(checked(wildcards.report))


def report_json(wildcards):
    return report_of(wildcards).model_dump_json()


def choices_of(wildcards):
    return [str(choice_of(row.tuning)) for row in report_of(wildcards).rows if row.tuning]


def in_results(files, job):
    return list(map(str, files(job, RESULTS)))


def report_scores(wildcards):
    return in_results(score_files, report_of(wildcards))


def views_of(wildcards):
    rows = report_of(wildcards).rows
    view = paper.views[wildcards.report]
    return [f"results/runs/{row.run}/seed{row.seeds[0]}/{view}.npz" for row in rows]


def examples_of(wildcards):
    return [episodes_of(data.splits["test"]) for data in paper.examples]


def pictures_of_scores(job):
    """The sheets and curves behind an output."""
    runs, data, untrained, needed = set(), set(), set(), set()
    for scores in score_files(job, RESULTS):
        trained_on, scored_on = build.sources(scores)
        run = "/".join(scores.parts[2:4])
        data |= {trained_on or scored_on, scored_on}
        runs |= {run} if trained_on else set()
        if not scores.exists():
            needed.add(scored_on)
            if trained_on and absent("runs", run, "model.pt") and absent("runs", run, "encoder.pt"):
                untrained.add(run)
                needed.add(trained_on)

    def earlier(names):
        """The splits that these are collected after."""
        return {other for name in names for other in getattr(splits.get(name), "earlier", ())}

    uncollected = {name for name in needed if absent("data", name, "episodes.h5")}
    coming = {name for name in build.agents(uncollected) if absent("agents", name, "agent.pt")}
    return [
        *pictures("runs", runs, untrained),
        *pictures("data", data | earlier(data), needed | earlier(uncollected)),
        *pictures("agents", build.agents(data), coming),
    ]


def table_names():
    return [name for name in paper.reports if name.startswith("table")]
