"""Folders of people: one folder per person, named after them."""

import re
from pathlib import Path

from recognd.protocol.errors import RecogndError

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
CLIP_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"),
    *(".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
    *(".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"),
}


def people_in(tree: Path) -> dict[str, list[Path]]:
    """Return each person's files, with numbers in their natural order."""
    people = {folder.name: files_in(folder) for folder in _entries(tree) if folder.is_dir()}
    if not people:
        raise RecogndError(f"{tree} should hold one folder per person, but has no folders")
    return people


def files_in(path: Path) -> list[Path]:
    """Return the files at or below a path, less those that operating systems leave behind."""
    if not path.is_dir():
        return [path]
    return [file for entry in _entries(path) for file in files_in(entry)]


def is_system_file(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in SYSTEM_FILES


def is_clip(path: Path) -> bool:
    """By its name: a damaged clip has no content to go by, and FFmpeg plays even text files."""
    return path.suffix.lower() in CLIP_SUFFIXES and (path.is_file() or not path.exists())


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((path for path in folder.iterdir() if not is_system_file(path)), key=_natural)
    except OSError as error:
        raise RecogndError(f"{folder}: {error.strerror}") from None


def _natural(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
