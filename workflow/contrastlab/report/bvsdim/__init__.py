"""Tables, tests and figures of the BVS-DIM paper."""
