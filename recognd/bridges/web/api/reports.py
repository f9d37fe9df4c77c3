"""The routes that read, where that takes more than one request to the daemon."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import msgspec
from starlette.responses import StreamingResponse
from starlette.types import Receive, Send
from starlette.types import Scope as Connection

from recognd.bridges.web.activity import Overview
from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.feed import Wanted
from recognd.bridges.web.tokens import Scope
from recognd.history.spreadsheet import HEADING, csv_lines
from recognd.protocol.cameras import Preview
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.fleet import FleetHistoryPage
from recognd.protocol.history import History, HistoryPage
from recognd.protocol.people import Photo, Photos
from recognd.protocol.requests import MAX_PAGE, Jpeg
from recognd.protocol.status import CameraStatus, Status

BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel does not read a CSV file as UTF-8."""


class CameraList(msgspec.Struct):
    cameras: dict[str, CameraStatus]


async def overview(call: Call) -> Overview:
    return await call.services.daemon.live.run(call.services.activity.overview)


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


async def spreadsheet(call: Call) -> StreamingResponse:
    ask, query = call.services.daemon.ask, partial(History, **call.fields, limit=MAX_PAGE)
    return await csv_reply(HEADING, lambda after: ask(query(after=after)))


async def csv_reply(
    heading: str, fetch: Callable[..., Awaitable[HistoryPage | FleetHistoryPage]]
) -> StreamingResponse:
    """`fetch` gives the page `after` a place."""

    async def lines(page: HistoryPage | FleetHistoryPage) -> AsyncIterator[str]:
        yield BYTE_ORDER_MARK + heading + csv_lines(page.visits)
        while page.next:
            page = await fetch(after=page.next)
            yield csv_lines(page.visits)

    first = await fetch(after=None)  # so that a refusal comes before the reply begins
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
