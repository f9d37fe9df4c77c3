"""The whole site: the two APIs, and the console's files, which hold no data."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from recognd.bridges.web.api.routes import create_api
from recognd.bridges.web.compreface.routes import create_compreface
from recognd.bridges.web.guard import API, COMPREFACE
from recognd.bridges.web.messages import FAILURES, failure_reply
from recognd.bridges.web.services import Services

STATIC = Path(__file__).with_name("static")
MAX_SIGN_IN_BYTES = 1000


def create_app(services: Services) -> Starlette:
    async def sign_in(request: Request) -> Response:
        async with services.bodies.reading(request, MAX_SIGN_IN_BYTES) as body:
            return services.sessions.sign_in(request, body)

    @asynccontextmanager
    async def following_events(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(services.feed.follow())
        yield
        task.cancel()

    return Starlette(
        routes=[
            Route("/sign-in", sign_in, methods=["POST"]),
            Mount(API, create_api(services)),
            Mount(COMPREFACE, create_compreface(services)),
            Mount("/", StaticFiles(directory=STATIC, html=True)),
        ],
        exception_handlers=dict.fromkeys(FAILURES, failure_reply),
        lifespan=following_events,
    )
