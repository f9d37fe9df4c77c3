"""The bridge's process: it stays connected, sleeps until either side has news, and reports."""

import logging
import random
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from recognd.client import Control, Departure, GalleryChange, Gap, Silence, Subscriber
from recognd.fleet.connection import check
from recognd.fleet.identity import identity_of
from recognd.fleet.server import Server
from recognd.fleet.sync import Sync
from recognd.protocol.errors import MAX_LENGTH, RecogndError
from recognd.protocol.fleet import REPORT_SECONDS, FleetReport
from recognd.settings import Settings

log = logging.getLogger(__name__)

NEWS_SECONDS = 0.2
"""The longest that the server's notifications wait. The daemon's events do not wait at all."""
RETRY_SECONDS = 3.0

Wait = Callable[[float], bool]
"""Waits for up to some seconds, and tells whether the daemon may have something to send."""


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    check(settings.fleet)  # mistakes in the settings will not mend themselves
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subscriber = Subscriber(settings.runtime_dir, types=[GalleryChange, Departure, Gap, Silence])

    def wait(seconds: float) -> bool:
        heard = subscriber.receive(seconds) is not None
        while subscriber.receive(0):
            heard = True
        return heard

    with subscriber, suppress(KeyboardInterrupt):
        Bridge(settings, Control(settings.runtime_dir), wait).serve()


class Bridge:
    def __init__(self, settings: Settings, control: Control, wait: Wait) -> None:
        self._settings, self._control, self._wait = settings, control, wait
        self._problem: str | None = "not yet connected"
        self._next_report = 0.0
        self._clashes = 0

    def serve(self) -> None:
        while True:
            try:
                self._report(self._problem)  # which spares the server while the daemon is down
                with Server(self._settings.fleet) as server:
                    self._follow(Sync(self._control, server, identity_of(self._settings)))
            except RecogndError as error:
                with suppress(RecogndError):
                    self._report(str(error)[:MAX_LENGTH])
            # Spread out, so that a restarted server is not met by every device at once.
            time.sleep(random.uniform(RETRY_SECONDS / 3, RETRY_SECONDS))

    def _follow(self, sync: Sync) -> None:
        while True:
            while sync.step():
                if self._problem or time.monotonic() >= self._next_report:
                    self._report(None)
                self._wait(0)  # the next step sees whatever those events announce
            self._report(None)
            while not (
                sync.is_due() or self._wait(NEWS_SECONDS) or time.monotonic() >= self._next_report
            ):
                pass

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            if problem:
                log.error("%s", problem)
            else:
                log.info("in touch with the fleet, as %s", self._settings.device)
        self._problem, self._next_report = problem, time.monotonic() + REPORT_SECONDS
        clashes = len(self._control.ask(FleetReport(problem)).clashes)
        if clashes > self._clashes:  # no names: `forget` cannot reach a log
            log.warning("two people were given one name or external id; see `recognd status`")
        self._clashes = clashes
