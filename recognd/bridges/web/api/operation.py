"""One route of the API. The same description checks its requests and documents it."""

import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from recognd.access.tokens import Scope
from recognd.bridges.web.bodies import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, form_of, is_form
from recognd.bridges.web.messages import jpeg_reply, json_reply
from recognd.bridges.web.services import Services
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.requests import Jpeg, PageSize
from recognd.protocol.requests import Request as Question

DEFAULT_PAGE = 100


class Body(Enum):
    NONE = auto()
    JSON = auto()
    """It holds the fields that are not in the path. Otherwise the query does."""
    PHOTO = auto()
    PHOTOS = auto()
    FILE = auto()
    """Too large for memory: `answer` reads it."""


class Call(NamedTuple):
    services: Services
    request: Request
    fields: dict[str, Any]
    photos: list[bytes]


class Nothing(Struct):
    pass


@dataclass(frozen=True)
class Operation:
    name: str
    route: str
    """The method and the path."""
    scopes: Collection[Scope]
    summary: str
    takes: type[Struct] = Nothing
    without: Collection[str] = ()
    """The fields of `takes` that callers do not give."""
    body: Body = Body.NONE
    answer: Callable[[Call], Awaitable[object]] | None = None
    """By default `takes` is a request of the protocol, and the daemon answers it."""
    gives: type | str | None = None
    """A type that is sent as JSON, `Jpeg`, or a media type. By default the request's reply."""
    max_json_bytes: int = MAX_JSON_BYTES

    @property
    def method(self) -> str:
        return self.route.split()[0]

    @property
    def path(self) -> str:
        return self.route.split()[1]

    @property
    def reply(self) -> type | str:
        if self.gives is None and issubclass(self.takes, Question):
            return self.takes.reply_type()
        return self.gives or Nothing

    @cached_property
    def in_path(self) -> type[Struct]:
        return self._part("Path", re.findall(r"{(\w+)}", self.path))

    @cached_property
    def in_query(self) -> type[Struct]:
        return self._part("Query", () if self.body is Body.JSON else self._other_fields)

    @cached_property
    def in_body(self) -> type[Struct]:
        return self._part("Body", self._other_fields)

    async def serve(self, services: Services, request: Request) -> Response:
        services.access.check(request, self.scopes)
        fields = _fields_of(request.path_params, self.in_path)
        fields |= _fields_of(self._query(request), self.in_query)
        limits = {Body.NONE: MAX_JSON_BYTES, Body.JSON: self.max_json_bytes}
        limit = limits.get(self.body, MAX_UPLOAD_BYTES)
        is_read = self.body is not Body.FILE
        async with services.bodies.reading(request, limit) if is_read else nullcontext(b"") as body:
            if self.method == "DELETE" and body.strip():  # which was meant to narrow it
                raise RecogndError("a deletion takes no body", Code.BAD_REQUEST)
            if self.body is Body.JSON:
                fields |= msgspec.structs.asdict(msgspec.json.decode(body, type=self.in_body))
            call = Call(services, request, fields, await self._photos(request, body))
            reply = await (self.answer or self._relay)(call)
        if isinstance(reply, Response):
            return reply
        return jpeg_reply(reply) if type(reply) is Jpeg else json_reply(reply)

    async def _relay(self, call: Call) -> object:
        assert issubclass(self.takes, Question)
        return await call.services.daemon.ask(self.takes(**call.fields))

    async def _photos(self, request: Request, body: bytes) -> list[bytes]:
        if self.body not in (Body.PHOTO, Body.PHOTOS):
            return []
        if not is_form(request):
            return [body]
        parts = (await form_of(request, body)).multi_items()
        photos = [await part.read() for _, part in parts if not isinstance(part, str)]
        if not photos or len(photos) < len(parts) or (self.body is Body.PHOTO and photos[1:]):
            wanted = "one file" if self.body is Body.PHOTO else "files"
            raise RecogndError(f"the form must hold {wanted}, and nothing else", Code.BAD_REQUEST)
        return photos

    def _query(self, request: Request) -> dict[str, object]:
        query = request.query_params
        return {key: query.getlist(key) if key in self._lists else query[key] for key in query}

    @cached_property
    def _lists(self) -> set[str]:
        described = msgspec.inspect.type_info(self.in_query)
        assert isinstance(described, msgspec.inspect.StructType)
        lists = msgspec.inspect.ListType | msgspec.inspect.VarTupleType
        return {each.name for each in described.fields if isinstance(each.type, lists)}

    @property
    def _other_fields(self) -> set[str]:
        return {*self.takes.__struct_fields__} - {*self.without, *self.in_path.__struct_fields__}

    def _part(self, where: str, names: Collection[str]) -> type[Struct]:
        """Make a type of some of the fields, with their constraints and defaults."""
        fields: list[tuple[str, Any, Any]] = []
        for each in msgspec.structs.fields(self.takes):
            if each.name == "limit" and each.default is None:  # here every list is paged
                fields.append((each.name, PageSize, DEFAULT_PAGE))
            else:
                factory = each.default_factory
                default = (
                    msgspec.field(default_factory=factory) if callable(factory) else each.default
                )
                fields.append((each.name, each.type, default))
        return msgspec.defstruct(
            self.name.title().replace("_", "") + where,
            [each for each in fields if each[0] in names],
            kw_only=True,
            forbid_unknown_fields=True,
        )


def _fields_of(texts: dict[str, Any], schema: type[Struct]) -> dict[str, Any]:
    return msgspec.structs.asdict(msgspec.convert(texts, schema, strict=False))
