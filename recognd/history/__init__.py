"""The record of past visits: its file, its pictures, and the thread that writes them."""
