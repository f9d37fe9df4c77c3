"""The figures in docs/accuracy.md."""
