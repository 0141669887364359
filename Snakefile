from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/cswm.smk"
include: "workflow/rules/report.smk"


rule all:
    """Every table."""
    default_target: True
    input:
        "results/table3.csv",
