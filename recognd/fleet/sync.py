"""One connection's work: sending what waits, and fetching what is new.

It keeps nothing that matters. What is to be sent and what has been received are in the gallery's
file, and are noted there only afterwards, so it may be killed between any two steps.
"""

import math
import time

from msgspec.structs import replace

from recognd.client import Control
from recognd.fleet.identity import Identity
from recognd.fleet.server import Server
from recognd.protocol import fleet
from recognd.protocol.errors import RecogndError
from recognd.protocol.fleet import Membership, Unsent

CHECK_IN_SECONDS = 60.0


class Sync:
    def __init__(self, control: Control, server: Server, device: Identity) -> None:
        self._control, self._server, self._device = control, server, device
        self._joining: str | None = None
        """The membership for which this connection has been prepared."""
        self._checked_in = -math.inf
        self._reported: object = None
        """What the server was last told, unless that was in the middle of some work."""
        self._is_behind = True
        self._mark: str | None = None
        self._position = fleet.Position()
        """This and the mark are those of the latest news."""
        self._wanted: list[str] = []
        self._unusable: set[str] = set()

    def is_due(self) -> bool:
        """Whether the server has news, or a check-in is due. It may be asked often."""
        self._is_behind |= self._server.has_news()
        return self._is_behind or self._is_check_in_due()

    def step(self) -> bool:
        """Do a little in each direction, so that none holds up another. Return if there is more."""
        unsent = self._control.ask(fleet.FleetUnsent())
        membership = unsent.membership
        if not (membership and membership.fleet and membership.joining == self._joining):
            self._server.prepare(may_create=not (membership and membership.fleet))
            self._joining = self._check_in(unsent).joining
            return True
        if unsent.facts:
            mark = self._server.push(membership, self._device, unsent.facts)
            facts = [replace(fact, value=None, photo=None) for fact in unsent.facts]
            try:
                self._control.ask(fleet.FleetSent(membership.joining, mark, facts))
            except RecogndError:  # a full disk must not keep out the news of who is forgotten
                self._pull(membership)
                raise
            membership, self._is_behind = replace(membership, mark=mark), True
        # The position differs if the gallery has been restored from a backup meanwhile.
        self._is_behind |= self._server.has_news() or membership.position != self._position
        upload = unsent.upload
        is_busy = bool(self._is_behind or upload.visits or upload.erased)
        if self._is_behind:
            self._pull(membership)
        if upload.visits or upload.erased:
            if not self._server.upload(membership, self._device, upload):
                self._checked_in = -math.inf  # which has them all sent again
            self._control.ask(
                fleet.FleetSent(membership.joining, None, [], upload.last, upload.erased)
            )
        is_outdated = not is_busy and self._reported != _report_of(unsent)
        if is_outdated or self._is_check_in_due():
            self._check_in(unsent, is_busy)
        return is_busy or self._is_behind

    def _is_check_in_due(self) -> bool:
        return time.monotonic() >= self._checked_in + CHECK_IN_SECONDS

    def _check_in(self, unsent: Unsent, is_busy: bool = True) -> Membership:
        standing = self._server.check_in(self._device, unsent)
        self._checked_in = time.monotonic()
        self._reported = None if is_busy else _report_of(unsent)
        join = fleet.FleetJoin(standing.fleet, standing.read_only, standing.last_visit)
        membership = self._control.ask(join)
        self._is_behind |= standing.last_visit < unsent.upload.after
        self._is_behind |= standing.mark != self._mark or membership != unsent.membership
        return membership

    def _pull(self, membership: Membership) -> None:
        news = self._server.pull(membership, self._wanted)
        for facts in news.people.values():
            facts[:] = [fact for fact in facts if fact.key not in self._unusable]
        receipt = self._control.ask(fleet.FleetReceive(membership, news))
        self._unusable.update(receipt.unusable)
        self._wanted, self._mark, self._position = receipt.lacking, news.mark, news.position
        self._is_behind = news.more or bool(receipt.lacking)


def _report_of(unsent: Unsent) -> object:
    return unsent.backlog, unsent.days, unsent.cameras
