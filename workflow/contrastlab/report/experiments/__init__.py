"""The table, tests and plot of an experiment of the user's."""
