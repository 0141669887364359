from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"


rule default:
    """Table 3."""
    default_target: True
    input:
        "results/table3.csv",


# Each paper, `experiments`, and the folder of each experiment are targets. As a mere path, a folder
# would pass for built as soon as it exists.
for target in [
    *build.groups,
    *(folder + end for folder in EXPERIMENTS for end in ("", "/")),
]:

    rule:
        name:
            target
        input:
            build.files_of(target),


rule unknown_experiment:
    """Never runs: looking up its input fails with the names of the experiments."""
    input:
        lambda wildcards: session.job(f"results/experiments/{wildcards.name}/table.csv").output,
    output:
        "results/experiments/{name}",
