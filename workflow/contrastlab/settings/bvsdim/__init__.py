"""Settings, jobs and outputs of the BVS-DIM paper."""
