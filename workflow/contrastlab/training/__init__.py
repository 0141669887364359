"""What all training shares: the loop, the device and the record of a run."""
