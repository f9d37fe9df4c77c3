"""Recent visits, and what users say of them: "this is Ann", "that was not Bob"."""

from functools import partial

from recognd.engine import enrolling
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.enrolment import from_portrait
from recognd.protocol import visits
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import Added
from recognd.protocol.person import Person
from recognd.protocol.requests import Jpeg


@answers(Needs.LIVE)
def list_visits(engine: Engine, request: visits.Visitors) -> visits.VisitList:
    return visits.VisitList(engine.live.visitors.describe(engine.live.present))


@answers(Needs.LIVE)
def visitor_photo(engine: Engine, request: visits.VisitorPhoto) -> Jpeg:
    _, best = engine.live.visit(request.visit).portraits[0]
    return Jpeg(best.encode()[0])


@answers(Needs.MODELS)
def enroll_visit(engine: Engine, request: visits.EnrollVisit) -> Added:
    """Enrol whichever of the visit's faces are good enough."""
    live, faces, refusals = engine.live, [], []
    visit = live.ask(partial(live.visit, request.visit))
    for _, portrait in visit.portraits:
        try:
            faces.append(from_portrait(portrait, engine.recogniser.stages))
        except RecogndError as refusal:
            refusals.append(refusal)
    if not faces:
        raise refusals[-1]
    reply = enrolling.enroll(engine, request.name, faces, request.force)
    live.post(partial(live.visitors.correct, visit, Person(reply.person, reply.name)))
    return reply


@answers(Needs.MODELS)
def reject_visit(engine: Engine, request: visits.RejectVisit) -> Added:
    """Keep the visit's faces as examples of who a person is not."""
    live, gallery, stages = engine.live, engine.gallery, engine.recogniser.stages
    visit = live.ask(partial(live.visit, request.visit))
    named = visit.match.person
    if not (name := request.name or (named and named.id)):
        raise RecogndError("that visit was given no name; say whom it is not")
    person = gallery.require(name)
    faces = [from_portrait(portrait, stages, impostor=True) for _, portrait in visit.portraits]
    own = {digest for digest, impostor in gallery.digests(person).items() if not impostor}
    if own <= {face.photo.digest for face in faces}:
        raise RecogndError(f"{person.name} is enrolled from that visit alone; forget them instead")
    reply = enrolling.store(engine, "corrected", person.name, faces)
    if named and named.id == person.id:
        live.post(partial(live.visitors.correct, visit, None))
    return reply
