"""The routes about the whole fleet, which its database answers."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.responses import StreamingResponse

from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.api.reports import csv_reply
from recognd.history.spreadsheet import FLEET_HEADING
from recognd.protocol.fleet import DeviceList, FleetHistory, FleetHistoryPage
from recognd.protocol.requests import MAX_PAGE

if TYPE_CHECKING:
    from recognd.bridges.fleet.server import Server

T = TypeVar("T")


async def devices(call: Call) -> DeviceList:
    return await _ask(call, lambda server: server.devices())


async def history(call: Call, **paging: Any) -> FleetHistoryPage:
    return await _ask(call, lambda server: server.history(FleetHistory(**call.fields | paging)))


async def spreadsheet(call: Call) -> StreamingResponse:
    return await csv_reply(FLEET_HEADING, partial(history, call, limit=MAX_PAGE))


async def _ask(call: Call, question: Callable[["Server"], T]) -> T:
    def job() -> T:
        from recognd.bridges.fleet.server import Server  # which needs an extra of its own

        with Server(call.services.fleet) as server:
            return question(server)

    return await call.services.database.run(job)
