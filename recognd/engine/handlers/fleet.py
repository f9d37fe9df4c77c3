"""The daemon's half of the fleet. The bridge does the talking; only the daemon writes the files."""

import time
from contextlib import suppress

from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.intake import take_in
from recognd.gallery.replica import Replica
from recognd.protocol import fleet
from recognd.protocol.errors import RecogndError, Unavailable


@answers(Needs.GALLERY)
def join(engine: Engine, request: fleet.FleetJoin) -> fleet.Membership:
    return Replica(engine.gallery).join(request.fleet, read_only=request.read_only)


@answers(Needs.GALLERY)
def rejoin(engine: Engine, request: fleet.FleetRejoin) -> fleet.Done:
    Replica(engine.gallery).rejoin()
    return fleet.Done()


@answers(Needs.GALLERY)
def leave(engine: Engine, request: fleet.FleetLeave) -> fleet.Done:
    Replica(engine.gallery).leave()
    with suppress(Unavailable), engine.history.file() as file:
        file.upload_for(None)
    return fleet.Done()


@answers(Needs.GALLERY)
def unsent(engine: Engine, request: fleet.FleetUnsent) -> fleet.Unsent:
    replica = Replica(engine.gallery)
    membership, days = replica.membership, engine.settings.history.days
    reply = fleet.Unsent(membership, [], [], 0, _backlog(engine), days)
    if membership and membership.fleet:
        if not membership.read_only:
            reply.changes = replica.unsent()
        with suppress(Unavailable), engine.history.file() as file:
            file.upload_for(membership.joining)
            reply.visits, reply.last_visit = file.unsent()
    return reply


@answers(Needs.GALLERY)
def sent(engine: Engine, request: fleet.FleetSent) -> fleet.Done:
    replica = Replica(engine.gallery)
    if (membership := replica.membership) and membership.joining == request.joining:
        if request.mark:
            replica.acknowledge(request.changes, request.mark)
        if request.last_visit:
            with engine.history.file() as file:
                file.acknowledge(request.last_visit)
    return fleet.Done()


@answers(Needs.GALLERY)
def receive(engine: Engine, request: fleet.FleetReceive) -> fleet.Receipt:
    gallery = engine.gallery
    for doomed in filter(None, map(gallery.with_id, request.news.forgotten)):
        engine.disown(doomed)
    try:
        outcome = take_in(gallery, request.membership, request.news)
    except RecogndError:  # on a full disk the rest must wait, and forgetting must not
        if Replica(gallery).membership == request.membership:
            for doomed in filter(None, map(gallery.with_id, request.news.forgotten)):
                engine.forget(doomed)
        raise
    for person in outcome.forgotten:
        engine.spread("forgotten", person)
    for person, into in outcome.merged:
        engine.spread("merged", person, into=gallery.with_id(into) or person._replace(id=into))
    for person_id, actions in outcome.changed.items():
        if present := gallery.with_id(person_id):
            for action in dict.fromkeys(actions):
                engine.changed(action, present)
    engine.finish_erasing()
    return outcome.receipt


@answers(Needs.GALLERY)
def report(engine: Engine, request: fleet.FleetReport) -> fleet.FleetStatus:
    replica = Replica(engine.gallery)
    read_only = bool((membership := replica.membership) and membership.read_only)
    status = fleet.FleetStatus(request.problem, read_only, _backlog(engine), replica.clashes())
    engine.fleet_report = time.monotonic(), status
    return status


def _backlog(engine: Engine) -> fleet.Backlog:
    visits = 0
    with suppress(Unavailable), engine.history.file() as file:
        visits = file.backlog()
    return fleet.Backlog(Replica(engine.gallery).backlog(), visits)
