"""One thin entry point per rule: read, call the library, write."""
