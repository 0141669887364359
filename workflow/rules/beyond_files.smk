# The files that experiments, the comparison and the report read.


def experiment_of(wildcards):
    checked(f"experiments/{wildcards.experiment}")
    return build.experiments[wildcards.experiment]


def experiment_json(wildcards):
    return experiment_of(wildcards).model_dump_json()


def other_targets(wildcards):
    """So that these come last in a build that has more to do."""
    about_all = ("results/comparison", "results/claims", "results/report")
    files = []
    for target in workflow.dag_settings.targets:
        if workflow.is_rule(target):
            files += workflow.get_rule(target).input
        elif not os.path.relpath(target).startswith(about_all):
            files.append(target)
    return [file for file in files if not callable(file)] * workflow.is_main_process
