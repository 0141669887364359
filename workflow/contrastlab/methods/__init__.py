"""The built-in methods. Each imports only what `contrastlab` exports, so any can be copied."""
