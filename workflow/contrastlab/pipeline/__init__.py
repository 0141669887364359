"""Runs the graph of jobs in a folder, and tells what is done, left and out of date there."""
