"""Keeping the history: writing off the frame's path, expiring, erasing, and outliving faults."""

import logging
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from recognd.history.pictures import Picture, Pictures
from recognd.history.store import HistoryFile, label_of
from recognd.protocol.errors import Unavailable, encodable
from recognd.protocol.history import HistoryStatus, PastVisit
from recognd.protocol.steps import Label
from recognd.settings import Retention
from recognd.system.clock import DAY, Clock, WatchedClock, system_clock
from recognd.system.sqlite import is_damage
from recognd.vision.portrait import Portrait

log = logging.getLogger(__name__)

FILE_NAME = "history.db"
PICTURES_FOLDER = "history-pictures"
MAX_UNWRITTEN = 10_000
"""Visits that wait in memory for a full disk. Beyond that, new ones are lost..."""
MAX_UNWRITTEN_PICTURES = 24
"""...and beyond this, their pictures."""
RECENT = 24
"""So many visits keep their best faces in memory, for a day."""
MAX_EARLY_LABELS = 1000
SECONDS_BETWEEN_WRITES = 0.2
SECONDS_TO_RETRY = 2.0
SECONDS_BETWEEN_EXPIRIES = 600.0


class Keeper:
    """Any thread may use it. `record` and `status` never wait; the rest may raise `Unavailable`.

    With no days to keep, the history is in memory, and lasts as long as the recent faces do.
    """

    def __init__(self, state_dir: Path, retention: Retention, clock: Clock = system_clock) -> None:
        self.retention = retention
        self._path, self._clock = state_dir / FILE_NAME, clock
        self._watched = WatchedClock(clock)
        self._damaged = state_dir / f"{FILE_NAME}.damaged"
        self.pictures = Pictures(state_dir / PICTURES_FOLDER)
        self._unwritten: deque[tuple[PastVisit, Callable[[], Picture] | None]] = deque()
        self._faces: dict[str, tuple[float, list[Portrait]]] = {}
        self._early: dict[str, Label] = {}
        """Of visits that have no row yet."""
        self._file: HistoryFile | None = None
        self._inode: int | None = None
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

    def record(
        self,
        visit: PastVisit,
        portraits: Sequence[Portrait] = (),
        picture: Callable[[], Picture] | None = None,
    ) -> None:
        """`picture` is called later, on another thread, and only if pictures are kept."""
        if (waiting := len(self._unwritten)) < MAX_UNWRITTEN:
            wanted = self._keeps_pictures and waiting < MAX_UNWRITTEN_PICTURES
            visit.pictured = bool(picture and wanted)
            self._unwritten.append((visit, picture if wanted else None))
            if portraits:
                self._faces[visit.visit] = time.monotonic(), [*portraits]
            self._drop_faces([*self._faces][:-RECENT])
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
        with self._lock:
            with suppress(Unavailable):
                self._write()
            with self._opened() as file:
                yield file

    def find(self, visit: str) -> PastVisit | None:
        with self._lock:
            for row, _ in self._unwritten.copy():
                if row.visit == visit:
                    return self.corrected(row)
            with suppress(Unavailable), self._opened() as file:
                return file.find(visit)
        return None

    def of_visitor(self, visitor: str) -> list[PastVisit]:
        with suppress(Unavailable), self.file() as file:
            return file.of_visitor(visitor)
        return []

    def recent(self) -> list[PastVisit]:
        """Return the latest visits, and any earlier ones whose faces are in memory."""
        with self._lock:
            rows = [self.corrected(row) for row, _ in self._unwritten.copy()][-RECENT:]
            with suppress(Unavailable), self._opened() as file:
                rows += file.latest(RECENT)
            older = self._faces.copy().keys() - {row.visit for row in rows}
            return rows + list(filter(None, map(self.find, older)))

    def corrected(self, visit: PastVisit) -> PastVisit:
        """Put what a user has said into a visit that is still to be written."""
        label = self._early.get(visit.visit)
        return replace(visit, **label._asdict()) if label else visit

    def relabel(self, labels: Mapping[str, Label]) -> None:
        with self.file() as file:
            waiting = {row.visit for row, _ in self._unwritten.copy()}
            for visit in file.relabel(labels):
                self._early[visit] = labels[visit]
                if not (labels[visit].correction or visit in waiting):
                    del self._early[visit]  # it is open, and judged afresh
            for visit in [*self._early][:-MAX_EARLY_LABELS]:
                del self._early[visit]

    def has_face(self, visit: PastVisit) -> bool:
        return visit.visit in self._faces or (visit.pictured and self._keeps_pictures)

    def faces(self, visit: str) -> list[Portrait]:
        """Return a visit's best faces from memory, or else its stored picture, or else none."""
        if held := self._faces.get(visit):
            return held[1]
        picture = self.picture(visit)
        return [Portrait.decode(picture.jpeg, picture.geometry)] if picture else []

    def picture(self, visit: str) -> Picture | None:
        with suppress(Unavailable), self.file() as file:
            return self.pictures.read(visit) if self._keeps_pictures and file.find(visit) else None
        return None

    def claim(self, visitors: Sequence[str], person: str) -> dict[str, tuple[Label, Label]]:
        """Return the labels of these strangers' visits, as they are and as a person's."""
        rows = [row for each in visitors for row in self.of_visitor(each) if not row.person]
        return {row.visit: (label_of(row), label_of(row)._replace(person=person)) for row in rows}

    def remove(self, person: str, *, fleet_knows: bool = True) -> list[str]:
        """Erase a person's visits, and return their ids. A fleet that knows erases its copies."""
        with self._lock:
            self._drop_faces([row.visit for row in self.recent() if row.person == person])
            self._early = {v: label for v, label in self._early.items() if label.person != person}
        erased: list[str] = []
        while self._unwritten or self._file or self._path.exists() or self._damaged.exists():
            with self._lock:
                self._write()
                with self._opened() as file:
                    rows = file.rows_of(person)
                    file.withdraw(rows, unsent_only=fleet_knows)
                    self._delete(file, rows)
                    self._damaged.unlink(missing_ok=True)  # nobody can be picked out of it
                    erased += [visit for _, visit in rows]
                    if not rows:
                        file.drop_person(person)
                        break
        return erased

    def anonymise_strangers(self) -> None:
        self._drop_faces([row.visit for row in self.recent() if not row.person])
        with self.file() as file:
            self.pictures.erase(file.anonymise_strangers())

    def expire(self) -> bool:
        """Remove some of what the settings no longer allow. Return whether there may be more."""
        with self._lock, self._explained():
            days, yesterday = self.retention.days, time.monotonic() - DAY
            self._drop_faces(
                [v for v, (ended, _) in self._faces.copy().items() if ended < yesterday]
            )
            had_pictures = not self._keeps_pictures and self.pictures.erase_all()
            if not days or self._has_outlived(self._damaged, days):
                self._damaged.unlink(missing_ok=True)
            if days and not self._path.exists():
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

    @property
    def _keeps_pictures(self) -> bool:
        return bool(self.retention.days and self.retention.pictures)

    def _drop_faces(self, visits: Iterable[str]) -> None:
        for visit in visits:
            self._faces.pop(visit, None)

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
                file.append([self.corrected(visit) for visit, _ in batch])
                for _ in batch:
                    self._early.pop(self._unwritten.popleft()[0].visit, None)
                for visit, picture in batch:  # after its row, by which it will be erased
                    if picture and self._keeps_pictures:
                        self.pictures.write(visit.visit, picture())
            self._problem = None

    def _delete(self, file: HistoryFile, rows: list[tuple[int, str]]) -> bool:
        self._drop_faces(visit for _, visit in rows)
        self.pictures.erase(visit for _, visit in rows)
        file.delete(seq for seq, _ in rows)
        return bool(rows)

    @contextmanager
    def _opened(self) -> Iterator[HistoryFile]:
        with self._explained():
            days, exists = self.retention.days, self._path.exists()
            if not days and (exists or self._inode):
                self._discard(self._path.unlink)
            elif days and not exists:  # never made, or deleted by the owner
                self._discard(lambda: None)
            elif days and self._path.stat().st_ino != self._inode:
                self._close_file()
            if self._file is None:
                self._file = HistoryFile(self._path if days else None, self._clock)
                self._inode = self._path.stat().st_ino if days else None
            self._file.lifetime = (days or 1) * DAY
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
        self._drop_faces(
            self._faces.copy().keys() - {row.visit for row, _ in self._unwritten.copy()}
        )
        self.pictures.erase_all()
        with suppress(FileNotFoundError):
            remove()
        self._path.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
