"""Listing and changing who is in the gallery. An existing person's `name` may be their id."""

from typing import Annotated

from msgspec import Meta, Struct

from recognd.protocol.requests import Jpeg, Request

PhotoId = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Who(Struct):
    name: str
    person: str


class PersonEntry(Who):
    photos: int


class PeopleList(Struct):
    people: list[PersonEntry]


class PhotoEntry(Struct):
    photo: int
    impostor: bool
    added: float


class PhotoList(Struct):
    photos: list[PhotoEntry]


class People(Request[PeopleList]): ...


class Photos(Request[PhotoList]):
    name: str


class Photo(Request[Jpeg]):
    photo: PhotoId


class RemovePhoto(Request[Who]):
    photo: PhotoId


class Rename(Request[Who]):
    old: str
    new: str


class Forget(Request[Who]):
    name: str
