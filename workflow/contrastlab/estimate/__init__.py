"""Foretells a build's cost: each kind of job runs briefly on a sample, and is scaled up."""
