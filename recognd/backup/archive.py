"""A backup is a ZIP file of the state's own files, which their own migrations bring up to date."""

import shutil
import sqlite3
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

import msgspec

from recognd.access.tokens import Tokens
from recognd.backup import pending
from recognd.client import Control, NotRunning
from recognd.gallery.erasure import was_erased
from recognd.gallery.store import Gallery
from recognd.history.store import HistoryFile
from recognd.protocol.audit import Contents, RestoreBackup
from recognd.protocol.errors import Code, RecogndError
from recognd.settings import Settings
from recognd.system.clock import system_clock
from recognd.system.files import private_dir, private_file, try_lock

FORMAT = 1
MANIFEST = "backup.json"
MAX_MANIFEST_BYTES = 200_000_000
SECONDS_TO_RESTART = 300.0
CONTENTS = (
    # The gallery first: someone who is forgotten meanwhile then leaves no visits without a person.
    *("gallery.db-forgotten-*", "gallery.db", "history.db", "history-pictures/*"),
    *("tokens.json", "tokens.json-revoked-*", "extractors/*"),
)


class Manifest(msgspec.Struct):
    format: int
    device: str = ""
    time: float = 0.0
    files: list[str] = []


def write_backup(settings: Settings, target: IO[bytes]) -> None:
    """It is safe beside a running daemon, whose changes wait while their file is copied."""
    state_dir, manifest = settings.state_dir, Manifest(FORMAT, settings.device, time.time())
    if settings.gallery_file.exists():
        with closing(Gallery(settings.gallery_file, writable=False)) as gallery:
            gallery.check()
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        for path in (path for pattern in CONTENTS for path in sorted(state_dir.glob(pattern))):
            with suppress(FileNotFoundError), _held_still(path):  # a picture may have expired
                if path.is_file():
                    archive.write(path, name := str(path.relative_to(state_dir)))
                    manifest.files.append(name)
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))


@contextmanager
def unpacked(settings: Settings, source: IO[bytes]) -> Iterator[Contents]:
    """Check all of a backup, and keep it ready for `pending.commit` until the block is left."""
    folder = settings.state_dir / pending.UNPACKED
    if not (lock := try_lock(settings.state_dir / pending.LOCK)):
        raise RecogndError("another backup is being restored", Code.BUSY)
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield _checked(settings, _unpack(source, private_dir(folder)), folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _held_still(path: Path) -> Iterator[None]:
    if path.suffix != ".db":
        yield
        return
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.executescript("BEGIN; SELECT count(*) FROM sqlite_master;")
            yield
    except sqlite3.Error as error:
        raise RecogndError(f"{path}: {error}") from None


def _unpack(source: IO[bytes], folder: Path) -> Manifest:
    try:
        with zipfile.ZipFile(source) as archive:
            with archive.open(MANIFEST) as file:
                manifest = msgspec.json.decode(file.read(MAX_MANIFEST_BYTES), type=Manifest)
            if manifest.format > FORMAT:
                raise RecogndError(f"the backup has format {manifest.format}; upgrade recognd")
            size = sum(archive.getinfo(name).file_size for name in manifest.files)
            if size > shutil.disk_usage(folder).free:
                raise RecogndError(f"{folder.parent} has no room for the backup's {size:,} bytes")
            for name in manifest.files:
                if not any(_is_like(name, pattern) for pattern in CONTENTS):
                    raise ValueError(f"it holds {name!r}")
                with archive.open(name) as file, private_file(folder / name).open("wb") as copy:
                    shutil.copyfileobj(file, copy)
    except RecogndError:
        raise
    except Exception as error:  # zipfile fails in many ways
        reason = getattr(error, "strerror", None) or str(error).strip("'\"")
        raise RecogndError(f"that is no backup, or is cut short or damaged ({reason})") from None
    return manifest


def _is_like(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and name.count("/") == pattern.count("/")


def _checked(settings: Settings, manifest: Manifest, folder: Path) -> Contents:
    try:
        with closing(Gallery(folder / settings.gallery_file.name)) as gallery:
            people = gallery.everyone()
        visits = 0
        if (path := folder / "history.db").exists():
            with closing(HistoryFile(path, system_clock)) as history:
                visits = history.checked_count()
        tokens = len(Tokens(folder).all())
    except (RecogndError, sqlite3.Error) as error:
        reason = str(error).replace(f"{folder}/", "")
        raise RecogndError(f"the backup cannot be used: {reason}") from None
    forgotten = 0
    with (
        suppress(RecogndError, OSError),  # a damaged or lost gallery is a reason to restore
        closing(Gallery(settings.gallery_file, writable=False)) as present,
        present.reading() as database,
    ):
        forgotten = sum(was_erased(database, person.id) for person in people)
    return Contents(manifest.device, manifest.time, len(people), visits, tokens, forgotten)


def restore_through(control: Control) -> None:
    """Have the daemon take the unpacked backup, and return once it is running on that."""
    ending = control.status()["boot"]
    with suppress(NotRunning):  # it may stop before its answer is out
        control.ask(RestoreBackup())
    deadline = time.monotonic() + SECONDS_TO_RESTART
    while time.monotonic() < deadline:
        with suppress(RecogndError):
            if control.status()["boot"] != ending:
                return
        time.sleep(0.1)
    raise RecogndError("recognd has not started again; its log says why")
