"""Recent visits, and what users say of them: "this is Ann", "that was not Bob"."""

from msgspec.structs import asdict

from recognd.engine import correcting, enrolling
from recognd.engine.core import Engine
from recognd.engine.correcting import Seen
from recognd.engine.handlers.history import with_names
from recognd.engine.routes import Needs, answers
from recognd.gallery.enrolment import from_portrait
from recognd.history.store import label_of
from recognd.protocol import visits
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.faces import Added
from recognd.protocol.requests import Jpeg
from recognd.protocol.steps import Label


@answers(Needs.GALLERY)
def list_visits(engine: Engine, request: visits.Visitors) -> visits.VisitList:
    present, history = correcting.open_visits(engine), engine.history
    rows = {row.visit: row for row in (*history.recent(), *(each.row for each in present.values()))}
    listed = [
        visits.RecentVisit(
            *(row.camera, row.visit, row.verdict, row.name, row.person, row.start, row.duration),
            present=row.visit in present,
            corrected=row.correction is not None,
            pictured=bool(present[row.visit].portraits)
            if row.visit in present
            else history.has_face(row),
            doubt=row.doubt,
            external_id=row.external_id,
            groups=list(row.groups),
            visitor=row.visitor,
            liveness=row.liveness,
        )
        for row in with_names(engine, sorted(rows.values(), key=lambda row: -row.start))
    ]
    return visits.VisitList([visit for visit in listed if visit.pictured or request.faceless])


@answers(Needs.GALLERY)
def visitor_photo(engine: Engine, request: visits.VisitorPhoto) -> Jpeg:
    return Jpeg(_pictured(engine, request.visit).portraits[0].encode()[0])


@answers(Needs.GALLERY)
def history_photo(engine: Engine, request: visits.HistoryPhoto) -> Jpeg:
    if correcting.find(engine, request.visit) and (
        picture := engine.history.picture(request.visit)
    ):
        return Jpeg(picture.jpeg)
    raise RecogndError(f"no picture is kept of the visit {request.visit!r}", Code.NOT_FOUND)


@answers(Needs.MODELS)
def enroll_visit(engine: Engine, request: visits.EnrollVisit) -> visits.Named:
    (row, portraits), person = (
        _pictured(engine, request.visit),
        enrolling.subject_of(engine, request),
    )
    enrolling.refuse_spoof(row.liveness)
    with engine.gallery.entry():
        reply = correcting.enroll_portraits(engine, person, portraits, request)
        correcting.relabel(engine, person, row, Label(Verdict.KNOWN, person.id, None, None))
    others = engine.history.of_visitor(row.visitor) if row.visitor else []
    count = sum(other.visit != row.visit for other in others)
    return visits.Named(**asdict(reply), visitor=row.visitor, other_visits=count)


@answers(Needs.MODELS)
def reject_visit(engine: Engine, request: visits.RejectVisit) -> Added:
    """Keep the visit's faces as examples of who a person is not."""
    (row, portraits), gallery = _pictured(engine, request.visit), engine.gallery
    enrolling.refuse_spoof(row.liveness)
    owner = gallery.heir(row.person) if row.person else None
    if request.name or request.person:
        person = gallery.require(request.name, request.person)
    elif owner and row.verdict is Verdict.KNOWN:
        person = owner
    else:
        raise RecogndError("that visit was given no name; say whom it is not")
    faces = [from_portrait(each, engine.recogniser.stages, impostor=True) for each in portraits]
    own = {digest for digest, impostor in gallery.digests(person).items() if not impostor}
    if own <= {face.photo.digest for face in faces}:
        raise RecogndError(f"{person.name} is enrolled from that visit alone; undo that instead")
    nobodys = Label(Verdict.STRANGER, None, row.visitor, None)
    with gallery.entry():
        reply = enrolling.store(engine, person, faces)
        correcting.relabel(engine, person, row, nobodys if owner == person else label_of(row))
    return reply


def _pictured(engine: Engine, visit_id: str) -> Seen:
    if (seen := correcting.find(engine, visit_id)) and seen.portraits:
        return seen
    problem = f"no recent visit with a usable face has the id {visit_id!r}"
    raise RecogndError(problem, Code.NOT_FOUND)
