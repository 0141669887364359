"""Measures the first paper's models with the second paper's probe."""
