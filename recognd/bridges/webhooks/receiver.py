"""One receiver: the events that it wants, and a thread of its own, so that it delays no other."""

import logging
import threading

from recognd.bridges.webhooks.outbox import Delivery, Outbox
from recognd.bridges.webhooks.posting import Failure, Poster
from recognd.protocol.events import Event, GalleryChange, VisitFacts
from recognd.protocol.names import name_key
from recognd.settings import Webhook
from recognd.system.clock import steady

log = logging.getLogger(__name__)

TICK = 1.0


def wants(options: Webhook, event: Event) -> bool:
    """A filter applies only to the events that have the field which it tests."""
    if event.type not in options.events:
        return False
    if options.cameras and hasattr(event, "camera") and event.camera not in options.cameras:
        return False
    if not isinstance(event, VisitFacts):
        return True
    in_group = {*map(name_key, options.groups)} & {*map(name_key, event.groups)}
    has_verdict = not options.verdicts or event.verdict in options.verdicts
    has_liveness = not options.liveness or event.liveness in options.liveness
    return has_verdict and has_liveness and bool(in_group or not options.groups)


class Receiver:
    def __init__(self, name: str, options: Webhook) -> None:
        self._name, self._options = name, options
        self._poster, self._outbox = Poster(options), Outbox()
        self._news = threading.Condition()
        self._problem: str | None = None
        self._gone = False

    def start(self) -> None:
        threading.Thread(target=self._serve, name=self._name, daemon=True).start()

    def hear(self, event: Event) -> None:
        with self._news:
            if isinstance(event, GalleryChange) and event.action == "forgotten":
                self._outbox.forget(event.person)
            if wants(self._options, event) and not self._gone:
                self._outbox.add(Delivery(event, steady() + self._options.max_age - event.age))
                self._drop_old(steady())
                self._news.notify()

    def _serve(self) -> None:
        while not self._gone:
            delivery, seconds_left = self._next()
            failure = self._poster.post(delivery, seconds_left)
            with self._news:
                if failure:
                    self._outbox.postpone(delivery, steady(), failure.rest)
                else:
                    self._outbox.remove(delivery)
                self._note(failure)

    def _next(self) -> tuple[Delivery, float]:
        with self._news:
            while True:
                self._drop_old(now := steady())
                delivery, due = self._outbox.next()
                if delivery and due <= now:
                    return delivery, delivery.expires - now
                self._news.wait(min(due - now, TICK) if delivery else None)

    def _drop_old(self, now: float) -> None:
        if dropped := self._outbox.drop_old(now):
            log.warning("%s: events given up as too old to act on: %d", self._name, dropped)

    def _note(self, failure: Failure | None) -> None:
        """Log changes, not attempts."""
        problem = failure.reason if failure else None
        if failure and failure.gone:
            self._gone, self._outbox = True, Outbox()
            log.error("%s: %s, so it gets nothing more until a restart", self._name, problem)
        elif problem and problem != self._problem:
            log.warning("%s: %s; trying again", self._name, problem)
        elif self._problem and not problem:
            log.info("%s: delivering again", self._name)
        self._problem = problem
