"""Webhooks: a separate process that posts events, as Standard Webhooks specifies."""
