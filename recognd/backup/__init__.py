"""The whole state in one file, and putting such a file back."""
