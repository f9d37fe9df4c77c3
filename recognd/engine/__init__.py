"""The object that does the recognising, and answers requests."""
