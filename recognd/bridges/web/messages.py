"""Reading requests and writing replies. Names travel in the query, never in a path."""

from typing import TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from recognd.client import Code, NotRunning, RecogndError
from recognd.protocol.requests import Jpeg

T = TypeVar("T")

FAILURES: dict[type[Exception], int] = {
    NotRunning: 503,
    RecogndError: 422,
    msgspec.DecodeError: 400,
    UnicodeDecodeError: 400,
    ClientDisconnect: 400,
}


def query_of(request: Request, schema: type[T]) -> T:
    return msgspec.convert(dict(request.query_params), schema, strict=False)


def json_reply(content: object, status: int = 200) -> Response:
    """Bytes become Base64."""
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def jpeg_reply(picture: Jpeg) -> Response:
    return Response(picture.jpeg, media_type="image/jpeg")


async def failure_reply(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_reply({"error": error.detail}, error.status_code)
    status = next(status for kind, status in FAILURES.items() if isinstance(error, kind))
    if isinstance(error, RecogndError) and error.code == Code.BAD_REQUEST:
        status = 400
    return json_reply(
        error.as_reply() if isinstance(error, RecogndError) else {"error": str(error)}, status
    )
