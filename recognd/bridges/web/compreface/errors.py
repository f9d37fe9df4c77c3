"""Refusals as CompreFace's clients read them: a message, and one of its numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from starlette.requests import Request
from starlette.responses import Response

from recognd.bridges.web.messages import refusal_of, refusal_reply
from recognd.capture.photos import NotAPhoto
from recognd.protocol.errors import Code, RecogndError


class Number(IntEnum):
    UNDEFINED = 0
    ACCESS_DENIED = 1
    UNKNOWN_KEY = 10
    MISSING_HEADER = 20
    NOT_AN_IMAGE = 21
    CONSTRAINT = 26
    NO_FACE = 28
    SEVERAL_FACES = 31
    MISSING_PARAMETER = 33
    MISSING_PART = 34
    INCORRECT_ARGUMENT = 36
    SERVICE_FAULT = 41
    NO_SUBJECT = 42
    SUBJECT_EXISTS = 43
    NO_EXAMPLE = 44


NUMBERS: dict[str, Number] = {
    Code.UNAUTHORIZED: Number.UNKNOWN_KEY,
    Code.FORBIDDEN: Number.ACCESS_DENIED,
    Code.BAD_REQUEST: Number.CONSTRAINT,
    Code.NO_FACE: Number.NO_FACE,
    Code.POOR_FACE: Number.NO_FACE,
    Code.SEVERAL_FACES: Number.SEVERAL_FACES,
    Code.NOT_FOUND: Number.NO_SUBJECT,
    Code.NAME_TAKEN: Number.SUBJECT_EXISTS,
    **dict.fromkeys(
        (Code.REFUSED, Code.ALREADY_ENROLLED, Code.LOOKS_LIKE_ANOTHER, Code.UNLIKE_PERSON),
        Number.INCORRECT_ARGUMENT,
    ),
    **dict.fromkeys(
        (Code.UNAVAILABLE, Code.PLUGIN_FAULT, Code.NOT_RUNNING, Code.BUSY, Code.INTERNAL),
        Number.SERVICE_FAULT,
    ),
}


def refusal(message: str, number: Number, code: Code = Code.BAD_REQUEST) -> RecogndError:
    """For where CompreFace has a number that says more than our code."""
    return RecogndError(message, code, number=number)


async def failure_reply(_: Request, error: Exception) -> Response:
    status, reply = refusal_of(error)
    number = NUMBERS.get(reply["code"], Number.UNDEFINED)
    if isinstance(error, NotAPhoto):
        number = Number.NOT_AN_IMAGE
    elif not isinstance(error, RecogndError) and status in (404, 405):  # no such route
        status, number = 404, Number.UNDEFINED
        reply["error"] = "recognd offers only the recognition service, and without embeddings"
    body = {"message": reply["error"], "code": reply.get("number", number)}
    return refusal_reply(body, 400 if status in (409, 422) else status)


@contextmanager
def unless_absent() -> Iterator[None]:
    try:
        yield
    except RecogndError as error:
        if error.code != Code.NOT_FOUND:
            raise
