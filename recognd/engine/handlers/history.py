"""Past visits, and the strangers who return."""

from contextlib import suppress
from functools import cache, partial

from recognd.engine import correcting
from recognd.engine.core import Engine
from recognd.engine.envelope import unix_time
from recognd.engine.routes import Needs, answers
from recognd.protocol import history
from recognd.protocol.errors import Code, RecogndError, Unavailable
from recognd.protocol.faces import Added
from recognd.protocol.requests import Jpeg
from recognd.recognition.strangers import Stranger
from recognd.vision.portrait import Portrait


@answers(Needs.GALLERY)
def list_history(engine: Engine, request: history.History) -> history.HistoryPage:
    with engine.history.file() as file:
        page = file.page(request)
    _add_names(engine, page.visits)
    return page


@answers(Needs.GALLERY)
def history_since(engine: Engine, request: history.HistorySince) -> history.NewVisits:
    with engine.history.file() as file:
        news = file.since(request)
    _add_names(engine, news.visits)
    return news


@answers(Needs.GALLERY)
def list_strangers(engine: Engine, request: history.Strangers) -> history.StrangerPage:
    live = engine.live
    everyone = sorted(live.ask(live.strangers.returning), key=_place, reverse=True)
    rest = [each for each in everyone if not request.after or _place(each) < request.after]
    page = rest[: request.limit]
    following = _place(page[-1]) if len(rest) > len(page) else None
    return history.StrangerPage([_entry(engine, each) for each in page], following)


@answers(Needs.LIVE)
def stranger_photo(engine: Engine, request: history.StrangerPhoto) -> Jpeg:
    return Jpeg(_picture(engine, request.visitor)[0])


@answers(Needs.MODELS)
def enroll_stranger(engine: Engine, request: history.EnrollStranger) -> Added:
    live, name = engine.live, engine.name_to_enroll(request.name, request.person)
    recent = live.ask(partial(live.visitors.best_of, request.visitor))
    portraits = recent or [Portrait.decode(*live.ask(partial(_picture, engine, request.visitor)))]
    reply, _ = correcting.enroll_portraits(engine, name, portraits, request.force)
    person = engine.gallery.require(person_id=reply.person)
    live.ask(partial(live.name_stranger, request.visitor, person))
    with suppress(Unavailable), engine.history.file() as file:
        file.claim(request.visitor, person.id, name=True)
    return reply


def _add_names(engine: Engine, visits: list[history.PastVisit]) -> None:
    with_id, forgotten = cache(engine.gallery.with_id), engine.unerased()
    visits[:] = [visit for visit in visits if visit.person not in forgotten]
    for visit in visits:
        if visit.person and (person := with_id(visit.person)):
            _, visit.name, visit.external_id, visit.groups = person


def _place(stranger: Stranger) -> str:
    """Sorts by the latest call. A call from before the machine started has a negative time."""
    return f"{stranger.calls[-1].face.time + 1e10:015.3f}_{stranger.id}"


def _entry(engine: Engine, stranger: Stranger) -> history.ReturningStranger:
    visits, first, latest = 0, None, stranger.calls[-1]
    with suppress(Unavailable), engine.history.file() as file:
        visits, first = file.tally(stranger.id)
    return history.ReturningStranger(
        stranger.id,
        max(visits, len(stranger.calls)),
        first or unix_time(stranger.calls[0].face.time),
        unix_time(latest.face.time),
        latest.camera,
    )


def _picture(engine: Engine, visitor: str) -> tuple[bytes, list[float]]:
    stranger = engine.live.strangers.get(visitor)
    if stranger and stranger.picture:
        return stranger.picture[1:]
    if recent := engine.live.visitors.best_of(visitor):
        return recent[0].encode()
    raise RecogndError(f"no picture is kept of the visitor {visitor!r}", Code.NOT_FOUND)
