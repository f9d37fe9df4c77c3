"""Routing requests, and writing replies and refusals."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.requests import Jpeg

Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

FAILURES = (
    RecogndError,
    HTTPException,
    ClientDisconnect,
    msgspec.DecodeError,
    UnicodeError,
    RecursionError,  # of JSON that is nested too deeply
)
STATUSES: dict[str, int] = {
    Code.BAD_REQUEST: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.TOO_SLOW: 408,
    Code.AMBIGUOUS: 409,
    Code.DEPENDED_ON: 409,
    Code.NAME_TAKEN: 409,
    Code.EXTERNAL_ID_TAKEN: 409,
    Code.ALREADY_ENROLLED: 409,
    Code.READ_ONLY: 409,
    Code.UNAVAILABLE: 409,
    Code.TOO_LARGE: 413,
    Code.REFUSED: 422,
    Code.BUSY: 429,
    Code.INTERNAL: 500,
    Code.PLUGIN_FAULT: 503,
    Code.NOT_RUNNING: 503,
}
"""Any other code counts as `refused`."""
ADVICE = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


def application(
    endpoints: Mapping[str, Endpoint], on_failure: Callable[[Request, Exception], Any]
) -> Starlette:
    """The keys are a method and a path, apart by a space."""
    paths: dict[str, dict[str, Endpoint]] = {}
    for route, endpoint in endpoints.items():
        method, path = route.split()
        paths.setdefault(path, {})[method] = endpoint
    routes = []
    for path, methods in paths.items():
        routes.append(Route(path, partial(_by_method, methods)))
        routes[-1].methods = set(methods)  # without Starlette's HEAD, on which a stream never ends
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(FAILURES, on_failure))
    app.router.redirect_slashes = False  # a lost id must not turn "this one" into "all"
    return app


async def _by_method(endpoints: Mapping[str, Endpoint], request: Request) -> Response:
    return await endpoints[request.method](request)


def json_reply(content: object, status: int = 200) -> Response:
    """Bytes become Base64."""
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def jpeg_reply(picture: Jpeg) -> Response:
    return Response(picture.jpeg, media_type="image/jpeg")


def refusal_of(error: Exception) -> tuple[int, dict[str, Any]]:
    if isinstance(error, HTTPException):
        code = Code.NOT_FOUND if error.status_code == 404 else Code.BAD_REQUEST
        return error.status_code, RecogndError(error.detail, code).as_reply()
    if not isinstance(error, RecogndError):
        error = RecogndError(f"bad request: {error}", Code.BAD_REQUEST)
    return STATUSES.get(error.code, STATUSES[Code.REFUSED]), in_api_words(error.as_reply())


def in_api_words(refusal: dict[str, Any]) -> dict[str, Any]:
    text = re.sub(r"use --(force|namesake)\b", r"use \1=true", refusal["error"])
    return refusal | {"error": text.replace("--face N", "face=N")}


def refusal_reply(content: object, status: int) -> Response:
    reply = json_reply(content, status)
    reply.headers.update(ADVICE.get(status, {}))
    return reply


async def failure_reply(_: Request, error: Exception) -> Response:
    status, content = refusal_of(error)
    reply = refusal_reply(content, status)
    if isinstance(error, HTTPException):
        reply.headers.update(error.headers or {})
    return reply
