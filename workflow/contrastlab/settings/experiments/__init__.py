"""The user's own experiments and data sets."""
