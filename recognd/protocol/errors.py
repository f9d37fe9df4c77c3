"""Failures that users can act on: one line for people, and a code with fields for programs."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Any

MAX_LENGTH = 1000


class Code(StrEnum):
    """docs/control.md lists each with its fields."""

    REFUSED = auto()
    BAD_REQUEST = auto()
    NOT_FOUND = auto()
    AMBIGUOUS = auto()
    FORGOTTEN = auto()
    DEPENDED_ON = auto()
    NAME_TAKEN = auto()
    EXTERNAL_ID_TAKEN = auto()
    NO_FACE = auto()
    SEVERAL_FACES = auto()
    POOR_FACE = auto()
    ALREADY_ENROLLED = auto()
    LOOKS_LIKE_ANOTHER = auto()
    UNLIKE_PERSON = auto()
    SPOOF = auto()
    READ_ONLY = auto()
    UNAVAILABLE = auto()
    PLUGIN_FAULT = auto()
    NOT_RUNNING = auto()
    BUSY = auto()
    INTERNAL = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    TOO_LARGE = auto()
    TOO_SLOW = auto()


class RecogndError(Exception):
    """Something went wrong, and the message names the cause."""

    code: str = Code.REFUSED

    def __init__(self, message: object = "", code: str | None = None, **fields: Any) -> None:
        super().__init__(message)
        self.code, self.fields = code or self.code, fields

    def as_reply(self) -> dict[str, Any]:
        line = encodable(" ".join(str(self)[:MAX_LENGTH].splitlines()))
        return {"error": line, "code": self.code, **self.fields}

    @staticmethod
    def from_reply(reply: Mapping[str, Any]) -> "RecogndError":
        fields = dict(reply)
        return RecogndError(fields.pop("error"), **fields)


class Unavailable(RecogndError):
    """A plugin or a camera cannot work just now: a file, a library or a device is missing."""

    code = Code.UNAVAILABLE


class PluginFault(RecogndError):
    """A plugin raised, hung, or returned something unusable."""

    code = Code.PLUGIN_FAULT


class NotRunning(RecogndError):
    """No daemon is listening."""

    code = Code.NOT_RUNNING


def encodable(text: str) -> str:
    """Escape the bytes of a file's name that are not UTF-8, which no message could carry."""
    return text.encode(errors="backslashreplace").decode()


def describe(error: BaseException) -> str:
    """Put any exception on one line."""
    text = encodable(" ".join(str(error).split()))
    return text if isinstance(error, RecogndError) else f"{type(error).__name__}: {text}"
