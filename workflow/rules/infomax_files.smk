# The plan of the BVS-DIM paper, and the files that its jobs read.
from contrastlab.settings.bvsdim.outputs import Outputs

bvsdim_paper = Outputs(loaded)
infomax = bvsdim_paper.plan


wildcard_constraints:
    collection=one_of(infomax.collections),
    division=one_of(infomax.divisions),
    encoder=one_of(infomax.encoders),
    probed=one_of([*infomax.encoders, *infomax.baselines]),
    probe=one_of(infomax.probes),
    supervised=one_of(infomax.supervised),
    variable=r"\w+",
    sample=one_of(infomax.samples),


def divided(job):
    """The episodes that a job reads, and their splits."""
    data = infomax.divisions[job.division].data
    return {"episodes": episodes_of(data), "splits": f"results/data/{data}/{job.division}.json"}


def memory_of(job):
    """In MB, for a job that holds all of its collection's frames."""
    steps = infomax.collections[infomax.divisions[job.division].data].steps
    return 1200 + steps * 210 * 160 // 10**6


def encoder_of(wildcards):
    trained = wildcards.probed in infomax.encoders
    return [f"results/runs/{wildcards.probed}/seed{wildcards.seed}/encoder.pt"] if trained else []


def shown(name):
    if name not in bvsdim_paper.jobs:
        refuse(f"bvsdim/{name} has nothing to show with these games and bvsdim.methods")
    return bvsdim_paper.jobs[name]


def probes_of(wildcards):
    job = shown(wildcards.name)
    return [
        f"results/runs/{entry.run}/seed{seed}/{file}"
        for entry in job.entries
        for seed in job.seeds
        for file in entry.files()
    ]


def sheets_and_curves_of(wildcards):
    job = shown(wildcards.name)
    runs = [entry.run for entry in job.entries if entry.run in infomax.encoders]
    readers = [infomax.encoders[run] for run in runs]
    readers += [
        infomax.probes.get(entry.probe) or infomax.supervised[entry.run] for entry in job.entries
    ]
    stems = {f"runs/{run}/seed{seed}/loss" for run in runs for seed in job.seeds}
    stems |= {f"data/{infomax.divisions[reader.division].data}/sheet" for reader in readers}
    return [f"results/{stem}.png" for stem in sorted(stems)]


def tested_tables(wildcards):
    return [f"results/bvsdim/{shown(name).name}_seeds.csv" for name in ("table1", "table2")]


def sample_of(wildcards):
    if not bvsdim_paper.sample:
        refuse("bvsdim/views has nothing to show with these games")
    data = infomax.divisions[infomax.samples[bvsdim_paper.sample].division].data
    return f"results/data/{data}/{bvsdim_paper.sample}.npz"
