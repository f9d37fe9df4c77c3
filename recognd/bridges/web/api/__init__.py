"""The HTTP API under /v1, which the console uses too."""
