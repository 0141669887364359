"""`snakemake --executor contrastlab-slurm`: the SLURM executor, as contrastlab's profile uses it.

Snakemake imports every plugin whenever it starts, so this one must load without the extra `slurm`.
"""

from importlib.util import find_spec

if find_spec("snakemake_executor_plugin_slurm"):
    from snakemake_executor_plugin_slurm import ExecutorSettings, common_settings

    from snakemake_executor_plugin_contrastlab_slurm.executor import Executor

    __all__ = ["Executor", "ExecutorSettings", "common_settings"]
else:
    from snakemake_interface_common.exceptions import WorkflowError
    from snakemake_interface_executor_plugins.executors.base import AbstractExecutor
    from snakemake_interface_executor_plugins.settings import CommonSettings

    common_settings = CommonSettings(True, implies_no_shared_fs=False, job_deploy_sources=False)

    class Executor(AbstractExecutor):  # type: ignore[no-redef, misc]
        def __new__(cls, *_: object) -> "Executor":
            raise WorkflowError(
                "SLURM needs the extra: pip install snakemake-executor-plugin-slurm"
            )
