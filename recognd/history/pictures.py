"""Visitors' pictures, a file each: an unlinked file leaves no copy behind, as a row can."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from recognd.system.files import private_file


class Picture(msgspec.Struct, frozen=True):
    jpeg: bytes
    geometry: list[float]
    vectors: dict[str, bytes] = msgspec.field(default_factory=dict)
    """A stranger's, by their extractors' fingerprints, so as to know them after a restart."""


class Pictures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, visit: str, picture: Picture) -> None:
        private_file(self._path(visit)).write_bytes(msgspec.msgpack.encode(picture))

    def read(self, visit: str) -> Picture | None:
        """A crash or a full disk may have left a visit without its picture, or with part of it."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self._path(visit).read_bytes(), type=Picture)
        return None

    def erase(self, visits: Iterable[str]) -> None:
        if self._folder.exists():
            for visit in visits:
                self._path(visit).unlink(missing_ok=True)

    def erase_all(self) -> bool:
        """Return whether there were any."""
        if existed := self._folder.exists():
            shutil.rmtree(self._folder)
        return existed

    def _path(self, visit: str) -> Path:
        return self._folder / visit.encode().hex()
