"""The routes that read, where that takes more than one request to the daemon."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import tzinfo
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
from recognd.protocol.attendance import Attendance, AttendancePage
from recognd.protocol.audit import Audit
from recognd.protocol.cameras import Preview
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.history import History
from recognd.protocol.people import Photo, Photos
from recognd.protocol.requests import MAX_PAGE, Jpeg, Label
from recognd.protocol.status import CameraStatus, Report, Status
from recognd.protocol.visits import RecentVisit, Visitors
from recognd.protocol.zones import zone_called
from recognd.reports import spreadsheet

SECONDS_FOR_VISITS = 2.0


class Overview(msgspec.Struct):
    status: Report
    visits: list[RecentVisit] | None
    """Nil while the daemon is busy with something long."""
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
    services = call.services
    status = await services.daemon.ask(Status())
    if not (asking := services.recent_visits) or asking.done():
        asking = services.recent_visits = asyncio.create_task(services.daemon.ask(Visitors(True)))
        asking.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([asking], timeout=SECONDS_FOR_VISITS)
    visits = asking.result().visitors if asking.done() and not asking.exception() else None
    changed_at = services.feed.gallery_changed_at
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


async def attendance_csv(call: Call) -> StreamingResponse:
    ask = call.services.daemon.ask
    return await attendance_reply(lambda **more: ask(Attendance(**call.fields, **more)))


async def attendance_reply(fetch: Callable[..., Awaitable[AttendancePage]]) -> StreamingResponse:
    first = await fetch()
    reply = _table_reply(spreadsheet.ATTENDANCE, first, fetch, None)
    if first.kept_days is not None:
        reply.headers["x-recognd-kept-days"] = str(first.kept_days)
    return reply


async def csv_reply(
    call: Call, table: spreadsheet.Table, fetch: Callable[..., Awaitable[Any]]
) -> StreamingResponse:
    """`fetch` takes a query's fields, and gives a page: its rows, and where the next begins."""
    zone = zone_called(call.fields.pop("zone"))
    fetch = partial(fetch, **call.fields, limit=MAX_PAGE)
    return _table_reply(table, await fetch(), fetch, zone)  # so that a refusal comes first


def _table_reply(
    table: spreadsheet.Table, first: Any, fetch: Callable[..., Awaitable[Any]], zone: tzinfo | None
) -> StreamingResponse:
    async def lines(page: Any) -> AsyncIterator[str]:
        yield table.heading() + table.lines(astuple(page)[0], zone)
        while page.next:
            page = await fetch(after=page.next)
            yield table.lines(astuple(page)[0], zone)

    return StreamingResponse(lines(first), media_type="text/csv")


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
