"""Asking the daemon who is enrolled. The answer can wait behind slow work; events must not."""

import logging
import threading
from collections.abc import Callable

from recognd.client import Control, NotRunning, RecogndError
from recognd.protocol.people import People

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0


class Roster:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._wanted = threading.Event()

    def start(self, on_people: Callable[[dict[str, str]], None]) -> None:
        """`on_people` gets the names by person id, on another thread."""
        threading.Thread(target=self._serve, args=[on_people], name="roster", daemon=True).start()

    def refresh(self) -> None:
        self._wanted.set()

    def _serve(self, on_people: Callable[[dict[str, str]], None]) -> None:
        problem = None
        while self._wanted.wait():
            self._wanted.clear()
            try:
                people = self._control.ask(People()).people
            except RecogndError as error:
                if not isinstance(error, NotRunning) and str(error) != problem:
                    log.error("cannot list people, so their entities are not updated: %s", error)
                problem = str(error)
                self._wanted.wait(RETRY_SECONDS)
                self.refresh()
            else:
                problem = None
                if not self._wanted.is_set():  # or it is out of date already
                    on_people({person.person: person.name for person in people})
