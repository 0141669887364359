"""The one episode format, and readers for others."""
