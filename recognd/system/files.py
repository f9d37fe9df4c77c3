"""Private state files, and the locks that keep two writers apart."""

import fcntl
import glob
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from recognd.protocol.errors import RecogndError

STATE_FILES = {"gallery.db": "gallery", "history.db": "history", "tokens.json": "list of tokens"}


def private_dir(path: Path) -> Path:
    if not path.is_dir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        give_to_folder_owner(path)
    return path


def private_file(path: Path) -> Path:
    """Create a file that only the service can read, unless it exists."""
    private_dir(path.parent)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)  # which never follows a link, even for root
        give_to_folder_owner(path)
    return path


def give_to_folder_owner(path: Path) -> None:
    """Keep what `sudo recognd ...` writes usable by the service's own account."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private file that takes the place of `path` only once it is whole."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        yield draft
        os.fsync(descriptor)
        give_to_folder_owner(draft)
        draft.replace(path)
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)


@contextmanager
def writing_out(target: Path, state_dir: Path) -> Iterator[Path]:
    """As `replacing`, for a file that a user has named, and that must not be one of the state's."""
    if not target.parent.is_dir():
        raise RecogndError(f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise RecogndError(f"{target} is not an ordinary file")
    for name, role in STATE_FILES.items():
        if target.exists() and (state_dir / name).exists() and target.samefile(state_dir / name):
            raise RecogndError(f"{target} is the {role} itself")
    with replacing(target.resolve()) as draft:
        yield draft


def digest_of_id(text: str) -> str:
    """Stands for an id that must not be kept, and by which it is still known if it comes again."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def sha256_of(path: Path) -> str:
    """A file is read once, however often this is asked, until it changes."""
    facts = path.stat()
    return _sha256(path, (facts.st_ino, facts.st_size, facts.st_ctime_ns))


@lru_cache(maxsize=64)
def _sha256(path: Path, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Markers:
    """A set of words, kept as the names of empty files, which even a full disk has room for."""

    def __init__(self, beside: Path, kind: str) -> None:
        self._folder, self._prefix = beside.parent, f"{beside.name}-{kind}-"

    def read(self) -> set[str]:
        paths = self._folder.glob(f"{glob.escape(self._prefix)}*")
        return {unquote(path.name.removeprefix(self._prefix)) for path in paths}

    def __contains__(self, word: str) -> bool:
        return self._path(word).exists()

    def add(self, word: str) -> None:
        with private_file(self._path(word)).open("rb") as file:
            os.fsync(file.fileno())

    def discard(self, word: str) -> None:
        self._path(word).unlink(missing_ok=True)

    def _path(self, word: str) -> Path:
        return self._folder / (self._prefix + quote(word, safe=""))


def try_lock(path: Path) -> IO[bytes] | None:
    """Return a file that holds the lock until it is closed, or None if another process has it."""
    file = private_file(path).open("rb")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
