# The files that the second paper's jobs read.
TESTED = ("table1", "table2")


wildcard_constraints:
    collection=one_of(infomax.collections),
    division=one_of(infomax.divisions),
    encoder=one_of(infomax.encoders),
    probed=one_of([*infomax.encoders, *infomax.baselines]),
    probe=one_of(infomax.probes),
    supervised=one_of(infomax.supervised),
    variable=r"\w+",
    sample=one_of(infomax.samples),


def data_of(job):
    return infomax.divisions[job.division].data


def divided(job):
    """The episodes that a job reads, and their splits."""
    data = data_of(job)
    return {"episodes": episodes_of(data), "splits": f"results/data/{data}/{job.division}.json"}


def encoder_of(wildcards):
    trained = wildcards.probed in infomax.encoders
    return [f"results/runs/{wildcards.probed}/seed{wildcards.seed}/encoder.pt"] if trained else []


def predictions_of(wildcards):
    division = infomax.divisions[infomax.supervised[wildcards.supervised].division]
    folder = f"results/runs/{wildcards.supervised}/seed{wildcards.seed}"
    return [f"{folder}/{variable.name}/predictions.npz" for variable in division.variables]


def shown(name):
    checked(f"bvsdim/{name}")
    return bvsdim_paper.jobs[name]


def shown_json(wildcards):
    return shown(wildcards.name).model_dump_json()


def probes_of(wildcards):
    return in_results(score_files, shown(wildcards.name))


def tested_tables(wildcards):
    return [f"results/bvsdim/{shown(name).name}_seeds.csv" for name in TESTED]


def sample_of(wildcards):
    if not bvsdim_paper.sample:
        checked("bvsdim/views")
    data = data_of(infomax.samples[bvsdim_paper.sample])
    return [f"results/data/{data}/{bvsdim_paper.sample}.npz"]
