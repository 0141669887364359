"""Runs the job graph in a working folder, and tracks which jobs are done, pending or stale."""
