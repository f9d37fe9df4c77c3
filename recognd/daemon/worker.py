"""The engine's own thread, which keeps slow work away from the cameras."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from recognd.engine.routes import Needs
from recognd.protocol.errors import Code, RecogndError, describe
from recognd.system.mailbox import settle

log = logging.getLogger(__name__)

MAX_WAITING = 16
"""Of each kind of need, so that a queue of enrolments cannot shut out a `forget`."""
MAX_WAITING_STILLS = 4
IDLE_AFTER = 2.0


class Worker:
    def __init__(self) -> None:
        self._jobs: list[tuple[Needs, Callable[[], object], Future[object]]] = []
        self._news = threading.Condition()

    def start(self, catch_up: Callable[[], bool]) -> None:
        """`catch_up` is called when there is no job, and says whether to be called again now."""
        threading.Thread(target=self._work, args=[catch_up], name="engine", daemon=True).start()

    def submit(self, needs: Needs, job: Callable[[], object]) -> Future[object]:
        future: Future[object] = Future()
        limit, refusal = MAX_WAITING, "the daemon is busy; try again"
        if needs is Needs.STILLS:
            limit, refusal = MAX_WAITING_STILLS, "the daemon is busy: stills are coming too fast"
        with self._news:
            if sum(waiting is needs for waiting, *_ in self._jobs) >= limit:
                future.set_exception(RecogndError(refusal, Code.BUSY))
            else:
                self._jobs.append((needs, job, future))
                self._news.notify()
        return future

    def run_next(self, *only: Needs, patience: float = 0) -> bool:
        """Run the oldest job, if there is one. A long job calls this to let short ones pass."""
        with self._news:
            self._news.wait_for(lambda: self._jobs, patience)
            entry = next((entry for entry in self._jobs if not only or entry[0] in only), None)
            if entry is None:
                return False
            self._jobs.remove(entry)
        settle(entry[2], entry[1])
        return True

    def _work(self, catch_up: Callable[[], bool]) -> None:
        pause = IDLE_AFTER
        while True:
            if self.run_next(patience=pause):
                continue
            started = time.monotonic()
            try:
                more = catch_up()
            except Exception as error:
                more = False
                log.error("cannot bring the templates up to date: %s", describe(error))
            # Attempts that keep failing get a fiftieth of the time.
            pause = 0 if more else max(IDLE_AFTER, 50 * (time.monotonic() - started))
