"""Episodes: their format, readers for other formats, and the environments that they come from."""
