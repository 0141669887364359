# The account, partitions and GPUs are settings: see docs/clusters.md.
executor: contrastlab-slurm
jobs: 100
local-cores: 2
keep-going: true
latency-wait: 60

# A preempted job is requeued. One that runs out of time or memory is tried again, with more of both.
contrastlab-slurm-requeue: true
retries: 3
