# The account and the partitions are settings: see docs/clusters.md.
executor: slurm
jobs: 100
local-cores: 2
keep-going: true
latency-wait: 60

# A preempted job is requeued. One that runs out of time or memory is tried again, with more of both.
slurm-requeue: true
retries: 3
