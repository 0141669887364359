# Ours against the published figures. These read whatever has finished, and start no training.
import json


localrules:
    compare,
    page,


rule compare:
    """Every published cell beside ours, and a verdict on each claim."""
    input:
        NOW,
        other_targets,
    output:
        comparison=report("results/comparison.csv", category="Ours against published"),
        pdf="results/comparison.pdf",
        png=report("results/comparison.png", category="Ours against published"),
        claims=report("results/claims.csv", category="Ours against published"),
        cases="results/claims_cases.csv",
    log:
        "results/logs/compare.log",
    conda:
        CONDA_ENV
    params:
        given=lambda w: json.dumps(build.overrides, default=str),
    shell:
        "python -m contrastlab.steps.compare --given {params.given:q} --out results --log {log:q}"


rule page:
    """Everything that has finished, on one page."""
    input:
        NOW,
        other_targets,
    output:
        report("results/report.html", category="Ours against published"),
    log:
        "results/logs/report.log",
    conda:
        CONDA_ENV
    params:
        given=lambda w: json.dumps(build.overrides, default=str),
    shell:
        "python -m contrastlab.steps.page --given {params.given:q} --out {output:q} --log {log:q}"
