"""Keeps the gallery in step with other devices' through PostgreSQL, and uploads the history."""
