"""What all control requests share. Each subject's module has its own, with their replies."""

import re
from typing import Annotated, Generic, TypeVar, get_args

from msgspec import Meta, Struct

MAX_PAGE = 1000
MAX_PICTURES = 16
MAX_PICTURE_SIDE = 4096

Side = Annotated[int, Meta(ge=1, le=MAX_PICTURE_SIDE)]
Label = Annotated[str, Meta(max_length=256)]
Id = Annotated[str, Meta(pattern=r"^[0-9A-Za-z_-]{1,64}\Z")]
PageSize = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
R = TypeVar("R")


def _op(class_name: str) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", class_name).lower()


class Request(
    Struct, Generic[R], tag_field="op", tag=_op, forbid_unknown_fields=True, omit_defaults=True
):
    """A map whose `op` is the class's name in snake case. It is answered with an `R`."""

    @classmethod
    def reply_type(cls) -> type[R]:
        reply: type[R] = get_args(vars(cls)["__orig_bases__"][0])[0]
        return reply


class Picture(Struct, frozen=True):
    """Decoded pixels, so that the daemon never parses an image file from outside."""

    width: Side
    height: Side
    bgr: bytes

    def __post_init__(self) -> None:
        if len(self.bgr) != self.width * self.height * 3:
            raise ValueError("bgr must hold width * height * 3 bytes")


class Jpeg(Struct):
    jpeg: bytes
