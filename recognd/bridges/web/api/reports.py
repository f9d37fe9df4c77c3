"""The routes that read, where that takes more than one request to the daemon."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import astuple
from starlette.responses import StreamingResponse
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from recognd.access.tokens import Scope
from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.bodies import MAX_UPLOAD_BYTES
from recognd.bridges.web.feed import Wanted
from recognd.protocol.audit import Audit
from recognd.protocol.cameras import Preview
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.history import History
from recognd.protocol.people import Photo, Photos
from recognd.protocol.requests import MAX_PAGE, Jpeg, Label
from recognd.protocol.status import CameraStatus, Report, Status
from recognd.protocol.visits import RecentVisit, Visitors
from recognd.reports import spreadsheet
from recognd.system.clock import zone_called


class Overview(msgspec.Struct):
    status: Report
    visits: list[RecentVisit]
    gallery: str
    """Changes whenever the gallery may have."""
    upload_limit: int = MAX_UPLOAD_BYTES


class HistoryInZone(History):
    zone: Label | None = None
    """Such as Europe/Paris. By default the device's."""


class AuditInZone(Audit):
    zone: Label | None = None


class CameraList(msgspec.Struct):
    cameras: dict[str, CameraStatus]


async def overview(call: Call) -> Overview:
    daemon = call.services.daemon
    status = await daemon.ask(Status())
    visits = (await daemon.ask(Visitors(faceless=True))).visitors
    changed_at = call.services.feed.gallery_changed_at
    return Overview(status, visits, f"{status.boot} {status.people} {changed_at}")


async def cameras(call: Call) -> CameraList:
    return CameraList((await call.services.daemon.ask(Status())).cameras)


async def picture(call: Call) -> Jpeg:
    return Jpeg((await call.services.daemon.ask(Preview(**call.fields))).jpeg)


async def portrait(call: Call) -> Jpeg:
    ask = call.services.daemon.ask
    for entry in (await ask(Photos(**call.fields))).photos:
        if not entry.impostor:
            return await ask(Photo(entry.photo))
    raise RecogndError("that person has no photo", Code.NOT_FOUND)


async def history_csv(call: Call) -> StreamingResponse:
    ask = call.services.daemon.ask
    return await csv_reply(call, spreadsheet.VISITS, lambda **fields: ask(History(**fields)))


async def audit_csv(call: Call) -> StreamingResponse:
    ask = call.services.daemon.ask
    return await csv_reply(call, spreadsheet.CHANGES, lambda **fields: ask(Audit(**fields)))


async def csv_reply(
    call: Call, table: spreadsheet.Table, fetch: Callable[..., Awaitable[Any]]
) -> StreamingResponse:
    """`fetch` takes a query's fields, and gives a page: its rows, and where the next begins."""
    zone = zone_called(call.fields.pop("zone"))
    fetch = partial(fetch, **call.fields, limit=MAX_PAGE)

    async def lines(rows: list[Any], after: str | None) -> AsyncIterator[str]:
        yield table.heading() + table.lines(rows, zone)
        while after:
            rows, after = astuple(await fetch(after=after))
            yield table.lines(rows, zone)

    first = astuple(await fetch())  # so that a refusal comes before the reply begins
    return StreamingResponse(lines(*first), media_type="text/csv")


async def events(call: Call) -> StreamingResponse:
    services, request = call.services, call.request

    def is_allowed() -> bool:
        try:
            services.access.check(request, [Scope.EVENTS])
        except RecogndError:
            return False
        return True

    class Counted(StreamingResponse):
        async def __call__(self, scope: Connection, receive: Receive, send: Send) -> None:
            with services.streams.place():
                await super().__call__(scope, receive, send)

    last_id = request.headers.get("last-event-id")
    return Counted(
        services.feed.stream(last_id, Wanted(**call.fields), is_allowed),
        headers={"x-accel-buffering": "no"},  # or nginx would hold the events back
        media_type="text/event-stream",
    )
