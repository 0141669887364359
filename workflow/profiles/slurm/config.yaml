# The account and the partitions are settings: see docs/clusters.md.
executor: slurm
jobs: 100
local-cores: 2
keep-going: true
latency-wait: 60

# A preempted job is requeued. One that runs out of time or memory is tried again, with more of both.
slurm-requeue: true
retries: 3

# The default, sacct, hangs without a word on a cluster that keeps no accounts.
slurm-status-command: squeue
