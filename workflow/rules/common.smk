# The files that the first paper's jobs read.
from contrastlab.settings.jobs import FullAtariJob, GridJob, ShortAtariJob
from contrastlab.workspace.build import choice_of

FORMS = (".csv", ".md", ".tex")  # of a table


def one_of(names):
    """A pattern for these names alone, so that no rule claims a folder outside the plan."""
    return "|".join(names) or "(?!)"


wildcard_constraints:
    agent=one_of(plan.data.agents),
    sharded=one_of(plan.data.named_jobs(FullAtariJob)),
    whole=one_of(plan.data.named_jobs(GridJob) + plan.data.named_jobs(ShortAtariJob)),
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
    if job.extractor == "large" or not job.arithmetic.shares or settings.device == "cuda":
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


def report_scores(wildcards):
    rows = [row for row in report_of(wildcards).rows if row.run]
    return [path for row in rows for path in scores_of(row.run, row.seeds, row.scoring)]


def views_of(wildcards):
    rows = report_of(wildcards).rows
    view = paper.views[wildcards.report]
    return [f"results/runs/{row.run}/seed{row.seeds[0]}/{view}.npz" for row in rows]


def examples_of(wildcards):
    return [episodes_of(data.splits["test"]) for data in paper.examples]


def pictures_of(wildcards):
    """Sheets and curves."""
    runs, data, untrained, needed = set(), set(), set(), set()
    for row in (row for row in report_of(wildcards).rows if row.run):
        trained_on, scored_on = plan.runs[row.run].data, plan.scorings[row.scoring].data
        data |= {trained_on, scored_on}
        for run in (f"{row.run}/seed{seed}" for seed in row.seeds):
            runs.add(run)
            if absent("runs", run, f"scores-{row.scoring}.csv"):
                needed.add(scored_on)
                if absent("runs", run, "model.pt"):
                    untrained.add(run)
                    needed.add(trained_on)

    def sources(names):
        """The earlier splits and the agents that these splits are collected with."""
        full = [splits[name] for name in names if isinstance(splits[name], FullAtariJob)]
        agents = {job.agent for job in full if job.policy == "a3c"}
        return {name for job in full for name in job.earlier}, agents

    earlier, agents = sources(data)
    earlier_needed, agents_needed = sources(n for n in needed if absent("data", n, "episodes.h5"))
    return [
        *pictures("runs", runs, untrained),
        *pictures("data", data | earlier, needed | earlier_needed),
        *pictures("agents", agents, {n for n in agents_needed if absent("agents", n, "agent.pt")}),
    ]


def table_names():
    return [name for name in paper.reports if name.startswith("table")]
