"""The daemon's half of the fleet. The bridge does the talking; only the daemon writes the files."""

import time
from contextlib import suppress

from recognd.engine.core import Engine
from recognd.engine.handlers.history import kept_history
from recognd.engine.routes import Needs, answers
from recognd.fleet.intake import actor_of, take_in
from recognd.fleet.replica import Replica
from recognd.gallery.erasure import was_erased
from recognd.protocol import fleet
from recognd.protocol.errors import RecogndError, Unavailable


@answers(Needs.GALLERY)
def join(engine: Engine, request: fleet.FleetJoin) -> fleet.Membership:
    membership = Replica(engine.gallery).join(request.fleet, read_only=request.read_only)
    with suppress(Unavailable), kept_history(engine) as file:
        file.upload_for(membership.joining, request.last_visit)
    return membership


@answers(Needs.GALLERY)
def rejoin(engine: Engine, request: fleet.FleetRejoin) -> fleet.Done:
    replica = Replica(engine.gallery)
    if not (replica.membership or engine.settings.fleet.url):
        raise RecogndError("this device has not joined a fleet, and fleet.url is not set")
    replica.rejoin()
    return fleet.Done()


@answers(Needs.GALLERY)
def leave(engine: Engine, request: fleet.FleetLeave) -> fleet.Done:
    Replica(engine.gallery).leave()
    with suppress(Unavailable), kept_history(engine) as file:
        file.upload_for(None)
    return fleet.Done()


@answers(Needs.GALLERY)
def unsent(engine: Engine, request: fleet.FleetUnsent) -> fleet.Unsent:
    replica = Replica(engine.gallery)
    membership, days = replica.membership, engine.settings.history.days
    reply = fleet.Unsent(membership, [], fleet.Upload(), _backlog(engine), days)
    if membership and membership.fleet:
        if not membership.read_only:
            reply.facts = replica.unsent()
        with suppress(Unavailable), kept_history(engine) as file:
            file.upload_for(membership.joining)
            reply.upload, reply.cameras = file.unsent(), file.cameras()
    return reply


@answers(Needs.GALLERY)
def sent(engine: Engine, request: fleet.FleetSent) -> fleet.Done:
    replica = Replica(engine.gallery)
    if (membership := replica.membership) and membership.joining == request.joining:
        if request.mark:
            replica.acknowledge(request.facts, request.mark)
        if request.last_visit is not None:
            with kept_history(engine) as file:
                file.acknowledge(request.last_visit, request.erased)
    return fleet.Done()


@answers(Needs.GALLERY)
def receive(engine: Engine, request: fleet.FleetReceive) -> fleet.Receipt:
    """Forgetting comes first, and by itself, since even a full disk must not keep it waiting."""
    gallery, membership = engine.gallery, request.membership
    if Replica(gallery).membership != membership:
        raise RecogndError("the gallery has moved on since that news was fetched")
    gone = {
        fact.person: actor_of(fact) for fact in request.news.forgotten if fact.key == "forgotten"
    }
    with gallery.reading() as database:
        unheard = [person for person in gone if not was_erased(database, person)]
    # Nobody can be picked out of the strangers by a face that never got here.
    if membership.caught_up and not all(map(gallery.stored, unheard)) and not gallery.unerased:
        with suppress(Unavailable):
            engine.history.anonymise_strangers()
        if engine.is_live:
            engine.live.post(engine.live.strangers.clear)
    here = {person for person in gone if gallery.stored(person)}
    with suppress(Unavailable), engine.history.file() as file:  # the gallery may be an older copy
        here |= file.people_among([*gone])
    engine.forget({person: gone[person] for person in here})
    return take_in(gallery, membership, request.news)


@answers(Needs.GALLERY)
def report(engine: Engine, request: fleet.FleetReport) -> fleet.FleetStatus:
    replica = Replica(engine.gallery)
    read_only = bool((membership := replica.membership) and membership.read_only)
    status = fleet.FleetStatus(request.problem, read_only, _backlog(engine), replica.clashes())
    engine.fleet_report = time.monotonic(), status
    return status


def _backlog(engine: Engine) -> fleet.Backlog:
    visits = 0
    with suppress(Unavailable), kept_history(engine) as file:
        visits = file.backlog()
    return fleet.Backlog(Replica(engine.gallery).backlog(), visits)
