"""Private state files, and the locks that keep two writers apart."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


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


def try_lock(path: Path) -> IO[bytes] | None:
    """Return a file that holds the lock until it is closed, or None if another process has it."""
    file = private_file(path).open("rb")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
