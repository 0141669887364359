from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/setup.smk"
include: "workflow/rules/reruns.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/cswm.smk"
include: "workflow/rules/views.smk"
include: "workflow/rules/infomax_files.smk"
include: "workflow/rules/infomax.smk"
include: "workflow/rules/checks.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/infomax_report.smk"
include: "workflow/rules/yardstick.smk"
include: "workflow/rules/beyond_files.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/evidence.smk"


rule default:
    """Table 3."""
    default_target: True
    input:
        "results/table3.csv",


rule negative_sampling:
    """Every table and figure of Biza et al. that has something to show."""
    input:
        [f"results/{name}.{'pdf' if 'figure' in name else 'csv'}" for name in paper.published],
        "results/figure1.pdf",
        "results/welch.csv",


rule bvsdim:
    """Every table and figure of Mengistu et al. that has something to show."""
    input:
        [f"results/bvsdim/{name}.csv" for name in bvsdim_paper.jobs],
        "results/bvsdim/views.pdf",
        "results/bvsdim/tests.csv",


rule experiments:
    """Every entry of `experiments` in your settings."""
    input:
        [f"results/experiments/{name}/table.csv" for name in build.experiments],
