"""The console's routes. Everything under /api needs the login; the rest holds no data."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from recognd.bridges.web.activity import Activity
from recognd.bridges.web.enrolment import MAX_UPLOAD_BYTES, Enrolment
from recognd.bridges.web.login import Login
from recognd.bridges.web.messages import FAILURES, failure_reply, jpeg_reply, json_reply, query_of
from recognd.bridges.web.session import Sessions
from recognd.client import Control, RecogndError
from recognd.history.spreadsheet import HEADING, csv_lines
from recognd.protocol import cameras, history, people, visits
from recognd.protocol.requests import MAX_PAGE, Jpeg
from recognd.protocol.requests import Request as Question

STATIC = Path(__file__).with_name("static")
MAX_SIGN_IN_BYTES = 1000
MAX_EDIT_BYTES = 50_000
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel does not read a CSV file as UTF-8."""


def create_app(runtime_dir: Path, login: Login) -> Starlette:
    control, sessions = Control(runtime_dir), Sessions(login)
    activity, enrolment = Activity(control, runtime_dir), Enrolment(control)

    def relay(method: str, path: str, kind: type[Question[Any]]) -> Route:
        """Make a route whose query is a request to the daemon, and whose reply is the daemon's."""

        def endpoint(request: Request) -> Response:
            reply = control.ask(query_of(request, kind))
            return jpeg_reply(reply) if type(reply) is Jpeg else json_reply(reply)

        return Route(path, endpoint, methods=[method])

    def portrait(request: Request) -> Response:
        for entry in control.ask(query_of(request, people.Photos)).photos:
            if not entry.impostor:
                return jpeg_reply(control.ask(people.Photo(entry.photo)))
        raise RecogndError("that person has no photo")

    async def edit(request: Request) -> Response:
        """The body is JSON, since a query can hold neither a list nor a null."""
        asked = msgspec.json.decode(await request.body(), type=people.Edit)
        return json_reply(await run_in_threadpool(control.ask, asked))

    def history_csv(request: Request) -> Response:
        query = msgspec.structs.replace(query_of(request, history.History), limit=MAX_PAGE)
        lines = map(csv_lines, control.history_pages(query))
        start = [BYTE_ORDER_MARK, HEADING, next(lines)]  # a refusal comes before the reply begins
        return StreamingResponse(chain(start, lines), media_type="text/csv")

    @asynccontextmanager
    async def following_events(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(activity.follow())
        yield
        task.cancel()

    api = [
        Route("/overview", lambda _: json_reply(activity.overview())),
        relay("GET", "/preview", cameras.Preview),
        relay("GET", "/people", people.People),
        relay("GET", "/person", people.Describe),
        relay("GET", "/photos", people.Photos),
        relay("GET", "/photo", people.Photo),
        Route("/portrait", portrait),
        relay("GET", "/visitor-photo", visits.VisitorPhoto),
        relay("GET", "/history", history.History),
        Route("/history.csv", history_csv),
        relay("GET", "/history-photo", visits.HistoryPhoto),
        relay("GET", "/strangers", history.Strangers),
        relay("GET", "/stranger-photo", history.StrangerPhoto),
        relay("POST", "/rename", people.Rename),
        Route("/edit", edit, methods=["POST"], max_body_size=MAX_EDIT_BYTES),
        relay("POST", "/merge", people.Merge),
        relay("POST", "/forget", people.Forget),
        relay("POST", "/remove-photo", people.RemovePhoto),
        relay("POST", "/enroll-visit", visits.EnrollVisit),
        relay("POST", "/enroll-stranger", history.EnrollStranger),
        relay("POST", "/reject-visit", visits.RejectVisit),
        relay("POST", "/undo-visit", visits.UndoVisit),
        Route("/capture", enrolment.capture, methods=["POST"]),
        Route(
            "/enroll-capture",
            enrolment.from_capture,
            methods=["POST"],
            max_body_size=MAX_UPLOAD_BYTES,
        ),
        Route("/enroll", enrolment.from_upload, methods=["POST"], max_body_size=MAX_UPLOAD_BYTES),
        Route("/sign-out", sessions.sign_out, methods=["POST"]),
    ]
    return Starlette(
        routes=[
            Route("/sign-in", sessions.sign_in, methods=["POST"], max_body_size=MAX_SIGN_IN_BYTES),
            Mount("/api", routes=api, middleware=[Middleware(sessions.required)]),
            Mount("/", StaticFiles(directory=STATIC, html=True)),
        ],
        exception_handlers=dict.fromkeys([*FAILURES, HTTPException], failure_reply),
        lifespan=following_events,
    )
