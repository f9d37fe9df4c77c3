"""Keeping the history: writing off the frame's path, expiring, erasing, and outliving faults."""

import logging
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recognd.history.pictures import Picture, Pictures
from recognd.history.store import HistoryFile
from recognd.protocol.errors import Code, RecogndError, Unavailable, encodable
from recognd.protocol.history import HistoryStatus, PastVisit
from recognd.settings import Retention
from recognd.system.clock import DAY, Clock, WatchedClock, system_clock
from recognd.system.sqlite import is_damage

log = logging.getLogger(__name__)

FILE_NAME = "history.db"
PICTURES_FOLDER = "history-pictures"
MAX_UNWRITTEN = 10_000
"""Visits that wait in memory for a full disk. Beyond that, new ones are lost..."""
MAX_UNWRITTEN_PICTURES = 24
"""...and beyond this, their pictures."""
SECONDS_BETWEEN_WRITES = 0.2
SECONDS_TO_RETRY = 2.0
SECONDS_BETWEEN_EXPIRIES = 600.0


class Keeper:
    """Any thread may use it. `record` and `status` never wait; the rest may raise `Unavailable`."""

    def __init__(self, state_dir: Path, retention: Retention, clock: Clock = system_clock) -> None:
        self.retention = retention
        self._path, self._clock = state_dir / FILE_NAME, clock
        self._watched = WatchedClock(clock)
        self._damaged = state_dir / f"{FILE_NAME}.damaged"
        self.pictures = Pictures(state_dir / PICTURES_FOLDER)
        self._unwritten: deque[tuple[PastVisit, Callable[[], Picture] | None]] = deque()
        self._file: HistoryFile | None = None
        self._inode = 0
        self._problem: str | None = None
        self._next_expiry = 0.0
        self._lock, self._news = threading.RLock(), threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._work, name="history", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            with suppress(Unavailable):
                self._write()
            self._close_file()

    def adopt(self, retention: Retention) -> None:
        self.retention, self._next_expiry = retention, 0.0
        self._news.set()

    def record(self, visit: PastVisit, picture: Callable[[], Picture] | None = None) -> None:
        """`picture` is called later, on another thread, and only if pictures are kept."""
        waiting = len(self._unwritten)
        if self.retention.days and waiting < MAX_UNWRITTEN:
            wanted = self.retention.pictures and waiting < MAX_UNWRITTEN_PICTURES
            visit.pictured = bool(picture and wanted)
            self._unwritten.append((visit, picture if wanted else None))
            self._news.set()

    def status(self) -> HistoryStatus:
        problem = self._problem
        if not problem and os.path.lexists(self._damaged):
            problem = f"it was damaged, and has been begun again; delete {self._damaged}"
        days, pictures = self.retention.days, self.retention.pictures
        return HistoryStatus(days, pictures, len(self._unwritten), problem and encodable(problem))

    @contextmanager
    def file(self) -> Iterator[HistoryFile]:
        """Lend the file, with every visit so far in it unless the disk is full."""
        if not self.retention.days:
            raise Unavailable("no history is kept: days is 0 under [history]")
        with self._lock:
            with suppress(Unavailable):
                self._write()
            with self._opened() as file:
                yield file

    def picture(self, visit: str) -> Picture:
        if self.retention.days and self.retention.pictures:
            with self.file() as file:
                if file.find(visit) and (picture := self.pictures.read(visit)):
                    return picture
        raise RecogndError(f"no picture is kept of the visit {visit!r}", Code.NOT_FOUND)

    def remove(self, person: str, merged_into: str | None) -> None:
        """Erase a person's visits, or hand them to whom the person was merged into."""
        if not (self._unwritten or self._path.exists() or self._damaged.exists()):
            return
        more = True
        while more:
            with self._lock:
                self._write()
                with self._opened() as file:
                    if merged_into:
                        more = file.hand_over(person, merged_into)
                    else:
                        more = self._delete(file, file.rows_of(person))
                        self._damaged.unlink(missing_ok=True)  # nobody can be picked out of it
                    if not more:
                        file.drop_person(person)

    def expire(self) -> bool:
        """Remove some of what the settings no longer allow. Return whether there may be more."""
        with self._lock, self._explained():
            days = self.retention.days
            had_pictures = not (days and self.retention.pictures) and self.pictures.erase_all()
            if not days or self._has_outlived(self._damaged, days):
                self._damaged.unlink(missing_ok=True)
            if not days:
                self._unwritten.clear()
                self._discard(self._path.unlink)
                self._problem = None
            if not self._path.exists():
                self.pictures.erase_all()
                return False
            with self._opened() as file:
                if had_pictures:
                    file.drop_pictures()
                if self._delete(file, file.expired()):
                    return True
                file.append([])  # notes the history's age
        self._problem = None
        return False

    def _has_outlived(self, path: Path, days: int) -> bool:
        self._watched.advance()
        is_old = path.exists() and self._watched.now.wall - path.stat().st_mtime > days * DAY
        return is_old and self._watched.is_settled

    def _work(self) -> None:
        while True:
            self._news.clear()
            try:
                self._write()
                if time.monotonic() >= self._next_expiry:
                    self._next_expiry = time.monotonic() + SECONDS_BETWEEN_EXPIRIES
                    if self.expire():
                        self._next_expiry = 0.0
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("the history has failed")
                self._next_expiry = 0.0
                time.sleep(SECONDS_TO_RETRY)
            # A crowd shares one write, which spares flash memory.
            time.sleep(SECONDS_BETWEEN_WRITES if self._next_expiry else 0.01)
            self._news.wait(self._next_expiry - time.monotonic())

    def _write(self) -> None:
        with self._lock:
            if not (batch := list(self._unwritten.copy())):
                return
            with self._opened() as file:
                file.append([visit for visit, _ in batch])
                for _ in batch:
                    self._unwritten.popleft()
                for visit, picture in batch:  # after its row, by which it will be erased
                    if picture and self.retention.pictures:
                        self.pictures.write(visit.visit, picture())
            self._problem = None

    def _delete(self, file: HistoryFile, rows: list[tuple[int, str]]) -> bool:
        self.pictures.erase(visit for _, visit in rows)
        file.delete(seq for seq, _ in rows)
        return bool(rows)

    @contextmanager
    def _opened(self) -> Iterator[HistoryFile]:
        with self._explained():
            if not self._path.exists():  # never made, or deleted by the owner
                self._discard(lambda: None)
            elif self._path.stat().st_ino != self._inode:
                self._close_file()
            if self._file is None:
                self._file = HistoryFile(self._path, self._clock)
                self._inode = self._path.stat().st_ino
            self._file.lifetime = self.retention.days * DAY
            yield self._file

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            problem = f"{self._path}: {getattr(error, 'strerror', None) or error}"
            if problem != self._problem:
                log.error("the history cannot be kept: %s", problem)
            self._problem = problem
            if is_damage(error):
                with suppress(OSError):
                    self._discard(lambda: self._path.replace(self._damaged))
                    self._problem = None
            raise Unavailable(problem) from None

    def _discard(self, remove: Callable[[], object]) -> None:
        """Be rid of the file, and of what makes no sense without it."""
        self._close_file()
        self.pictures.erase_all()
        with suppress(FileNotFoundError):
            remove()
        self._path.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
