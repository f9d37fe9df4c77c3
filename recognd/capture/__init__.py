"""From cameras and files to frames."""
