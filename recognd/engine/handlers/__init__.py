"""The answers to requests, a module for each subject."""
