"""Statistics, tables and figures, from stored scores and arrays. Nothing here loads a model."""
