"""The routes about the whole fleet, which its database answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from starlette.responses import StreamingResponse

from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.api.reports import attendance_reply, csv_reply
from recognd.protocol.attendance import Attendance, AttendancePage
from recognd.protocol.fleet import DeviceList, FleetHistory, FleetHistoryPage
from recognd.protocol.requests import Label
from recognd.reports.spreadsheet import FLEET_VISITS

if TYPE_CHECKING:
    from recognd.fleet.server import Server

T = TypeVar("T")


class FleetHistoryInZone(FleetHistory):
    zone: Label | None = None


async def devices(call: Call) -> DeviceList:
    return await _ask(call, lambda server: server.devices())


async def history(call: Call) -> FleetHistoryPage:
    return await _ask(call, lambda server: server.history(FleetHistory(**call.fields)))


async def spreadsheet(call: Call) -> StreamingResponse:
    return await csv_reply(
        call, FLEET_VISITS, lambda **fields: history(call._replace(fields=fields))
    )


async def attendance(call: Call) -> AttendancePage:
    return await _ask(call, lambda server: server.attendance(Attendance(**call.fields)))


async def attendance_csv(call: Call) -> StreamingResponse:
    return await attendance_reply(lambda **more: attendance(call))


async def _ask(call: Call, question: Callable[["Server"], T]) -> T:
    def job() -> T:
        from recognd.fleet.server import Server  # which needs an extra of its own

        with Server(call.services.fleet()) as server:
            return question(server)

    return await call.services.database.run(job)
