"""Private files, locks, keys and native libraries."""
