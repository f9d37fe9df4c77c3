"""The object that does the recognising. `handlers` answers requests with it."""
