"""Tables and pictures, made from stored scores and arrays, never from a model."""
