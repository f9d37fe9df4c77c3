"""Past visits, and the strangers who return."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from recognd.engine import correcting, enrolling
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.history.store import HistoryFile
from recognd.protocol import history
from recognd.protocol.errors import Code, RecogndError, Unavailable
from recognd.protocol.events import Verdict
from recognd.protocol.faces import Added
from recognd.protocol.history import PastVisit
from recognd.protocol.requests import Jpeg
from recognd.protocol.steps import Label
from recognd.recognition.strangers import Stranger
from recognd.vision.portrait import Portrait

VISITS_TO_ENROL = 5


@answers(Needs.GALLERY)
def list_history(engine: Engine, request: history.History) -> history.HistoryPage:
    """A person's visits are all that forgetting them would erase, whatever the verdicts."""
    ids = engine.gallery.ids_of(request.person) if request.person else []
    person = engine.gallery.with_id(request.person) if request.person else None
    visitors = engine.visitors_like(person) if person else []
    with kept_history(engine) as file:
        page = file.page(request, ids, visitors)
    return replace(page, visits=with_names(engine, page.visits))


@answers(Needs.GALLERY)
def history_since(engine: Engine, request: history.HistorySince) -> history.NewVisits:
    with kept_history(engine) as file:
        news = file.since(request)
    return replace(news, visits=with_names(engine, news.visits))


@answers(Needs.GALLERY)
def list_cameras(engine: Engine, request: history.HistoryCameras) -> history.CameraNames:
    with engine.history.file() as file:
        return history.CameraNames(file.cameras())


@answers(Needs.GALLERY)
def list_strangers(engine: Engine, request: history.Strangers) -> history.StrangerPage:
    live = engine.live
    everyone = sorted(live.ask(live.strangers.returning), key=_place, reverse=True)
    rest = (each for each in everyone if not request.after or _place(each) < request.after)
    listed = ((entry, _place(each)) for each in rest if (entry := _entry(engine, each)))
    page = list(islice(listed, request.limit))
    following = page[-1][1] if next(listed, None) else None
    return history.StrangerPage([entry for entry, _ in page], following)


@answers(Needs.GALLERY)
def stranger_photo(engine: Engine, request: history.StrangerPhoto) -> Jpeg:
    return Jpeg(next(_portraits(engine, request.visitor)).encode()[0])


@answers(Needs.MODELS)
def enroll_stranger(engine: Engine, request: history.EnrollStranger) -> Added:
    person = enrolling.subject_of(engine, request)
    portraits = list(islice(_portraits(engine, request.visitor), VISITS_TO_ENROL))
    present = [row for row, _ in correcting.open_visits(engine).values()]
    with engine.gallery.entry():
        reply = correcting.enroll_portraits(engine, person, portraits, request)
        for row in (*present, *engine.history.of_visitor(request.visitor)):
            if row.visitor == request.visitor:
                correcting.relabel(engine, person, row, Label(Verdict.KNOWN, person.id, None, None))
    return reply


def kept_history(engine: Engine) -> AbstractContextManager[HistoryFile]:
    if not engine.history.retention.days:
        raise Unavailable("no history is kept: days is 0 under [history]", off=True)
    return engine.history.file()


def with_names(engine: Engine, rows: Iterable[PastVisit]) -> list[PastVisit]:
    """Describe each one's person as they are now. Whoever is no longer enrolled has no name."""
    heir, forgotten, shown = cache(engine.gallery.heir), engine.unerased(), []
    for row in rows:
        if row.person not in forgotten:
            shown.append(visit := replace(row, person=None))
            if row.verdict is Verdict.KNOWN and row.person and (person := heir(row.person)):
                visit.person, visit.name, visit.external_id, visit.groups = person
            elif row.verdict is Verdict.KNOWN:
                visit.verdict, visit.doubt = Verdict.UNSURE, "someone who is no longer enrolled"
    return shown


def _place(stranger: Stranger) -> str:
    """Sorts by the latest call. A call from before the machine started has a negative time."""
    return f"{stranger.calls[-1].face.time + 1e10:015.3f}_{stranger.id}"


def _entry(engine: Engine, stranger: Stranger) -> history.ReturningStranger | None:
    """Someone who is enrolled is listed only if a user has begun to name their visits."""
    rows = engine.history.of_visitor(stranger.id)
    owners = filter(None, (row.person and engine.gallery.heir(row.person) for row in rows))
    owner = next(owners, None)
    if not rows or (owner and not stranger.named):
        return None
    return history.ReturningStranger(
        *(stranger.id, len(rows), rows[-1].start, rows[0].start, rows[0].camera),
        *((owner.name, owner.id) if owner else ()),
    )


def _portraits(engine: Engine, visitor: str) -> Iterator[Portrait]:
    """Yield the best face of each of a stranger's visits that has one, the latest first."""
    rows, any_found = with_names(engine, engine.history.of_visitor(visitor)), False
    for row in filter(engine.history.has_face, rows):
        for portrait in engine.history.faces(row.visit)[:1]:
            any_found = True
            yield portrait
    if not any_found:
        stranger = engine.live.ask(partial(engine.live.strangers.get, visitor))
        if not (rows and stranger and stranger.picture):
            raise RecogndError(f"no picture is kept of the visitor {visitor!r}", Code.NOT_FOUND)
        yield Portrait.decode(*stranger.picture[1:])
