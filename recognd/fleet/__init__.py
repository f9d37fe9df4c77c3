"""Keeps the gallery in step with other devices' through PostgreSQL, and uploads the history.

`handlers`, `replica` and `intake` run in the daemon. The rest is the bridge, a process of its own.
"""
