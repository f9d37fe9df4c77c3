"""Reading requests' bodies into memory, within limits of size, time and number."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.datastructures import FormData, Headers, MutableHeaders
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.requests import MAX_PICTURES

MAX_UPLOAD_BYTES = 40_000_000
MAX_JSON_BYTES = 100_000
MAX_HELD_BYTES = 3 * MAX_UPLOAD_BYTES
MAX_FORM_FIELDS = 20
MAX_PAUSE = 5.0
MIN_BYTES_A_SECOND = 20_000
LINGER_SECONDS = 2.0


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def reading(self, request: Request, limit: int) -> AsyncIterator[bytes]:
        """Yield the body, which counts against everybody's allowance until the block is left."""
        _check_size(int(request.headers.get("content-length", 0)), limit)
        chunks, size = [], 0
        try:
            async for chunk in punctual(request):
                size += len(chunk)
                self._held += len(chunk)
                _check_size(size, limit)
                if self._held > MAX_HELD_BYTES and size > MAX_JSON_BYTES:
                    raise RecogndError("too many large uploads at once; try again", Code.BUSY)
                chunks.append(chunk)
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self._held -= size


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RecogndError(f"the body may have at most {limit:,} bytes", Code.TOO_LARGE)


async def punctual(request: Request) -> AsyncIterator[bytes]:
    """Each chunk buys time for the next, but little can be saved up."""
    now, stream = asyncio.get_running_loop().time, request.stream()
    deadline = now() + MAX_PAUSE
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, b"")
        except TimeoutError:
            raise RecogndError("the body came too slowly, or stopped", Code.TOO_SLOW) from None
        if not chunk:
            return
        deadline = min(deadline + len(chunk) / MIN_BYTES_A_SECOND, now() + MAX_PAUSE)
        yield chunk


class _InMemory(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES  # or faces would reach the disk


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def form_of(request: Request, body: bytes) -> FormData:
    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    parser = _InMemory(
        request.headers, chunks(), max_files=MAX_PICTURES, max_fields=MAX_FORM_FIELDS
    )
    try:
        return await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise RecogndError(f"bad form: {error}", Code.BAD_REQUEST) from None


class HangUp:
    """Ends a connection whose body was refused, which the server would otherwise read for ever.

    It lingers first: closing on unread bytes resets the connection, and most clients, which send
    everything before they read, would never see the refusal.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def write(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["connection"] = "close"
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while unread:
                            await read()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, read, write)
