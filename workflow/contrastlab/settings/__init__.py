"""Typed settings, and their expansion into jobs. Light enough for the Snakefile to import."""
