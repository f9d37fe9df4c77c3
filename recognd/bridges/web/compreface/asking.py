"""What callers send: parameters, and a photo as a form's part or as Base64 in JSON."""

import base64
import binascii
import uuid
from typing import NamedTuple, TypeVar

import msgspec
from starlette.requests import Request

from recognd.bridges.web.bodies import form_of, is_form
from recognd.bridges.web.compreface.errors import Number, refusal
from recognd.bridges.web.daemon import Daemon
from recognd.protocol.errors import Code

T = TypeVar("T")

PHOTO_BITS = 62
"""Those below a UUID's version and variant."""


class _Base64(msgspec.Struct):
    file: str | None = None


class Asked(NamedTuple):
    daemon: Daemon
    request: Request
    body: bytes
    may_list: bool
    """Whether the caller may read the gallery, and so learn names that no face has earned."""
    checks_liveness: bool

    def require_only(self, *parameters: str) -> None:
        """What would be ignored in a deletion was most likely meant to narrow it."""
        given = [key for key, _ in self.request.query_params.multi_items()]
        if self.body.strip() or len(given) > len({*given} & {*parameters}):
            takes = f"only one `{parameters[0]}`, in its query" if parameters else "no parameter"
            raise refusal(f"this deletion takes {takes}, and no body", Number.INCORRECT_ARGUMENT)

    def parameters(self, schema: type[T], **more: str) -> T:
        """As in CompreFace, an empty parameter counts as absent, and an unknown one is ignored."""
        given = {key: text for key, text in (more | {**self.request.query_params}).items() if text}
        return msgspec.convert(given, schema, strict=False)

    def json(self, schema: type[T]) -> T:
        return msgspec.json.decode(self.body, type=schema)

    async def photo_and(self, schema: type[T]) -> tuple[bytes, T]:
        """A form may hold parameters too."""
        missing = refusal("send the photo as `file`, in a form or in JSON", Number.MISSING_PART)
        if is_form(self.request):
            form = await form_of(self.request, self.body)
            if (file := form.get("file")) is None or isinstance(file, str):
                raise missing
            texts = {key: part for key, part in form.items() if isinstance(part, str)}
            return await file.read(), self.parameters(schema, **texts)
        is_json = "json" in self.request.headers.get("content-type", "").lower()
        if not is_json or (text := self.json(_Base64).file) is None:
            raise missing
        try:
            photo = base64.b64decode(text.rpartition(",")[2])  # which skips a data URL's start
        except (binascii.Error, ValueError):
            raise refusal("`file` is not Base64", Number.NOT_AN_IMAGE) from None
        return photo, self.parameters(schema)


def image_id(photo: int) -> str:
    """Typed clients insist on a UUID, so a photo's number is dressed as one."""
    return str(uuid.UUID(int=photo, version=4))


def photo_of(text: str) -> int:
    try:
        parsed = uuid.UUID(text)
    except ValueError:
        raise refusal("an image_id is a UUID", Number.INCORRECT_ARGUMENT) from None
    photo = parsed.int % (1 << PHOTO_BITS)
    if image_id(photo) != str(parsed):
        raise refusal(f"there is no example {parsed}", Number.NO_EXAMPLE, Code.NOT_FOUND)
    return photo
