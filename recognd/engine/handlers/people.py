"""Listing, renaming and forgetting. None of it needs a model."""

from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.protocol import people
from recognd.protocol.errors import RecogndError
from recognd.protocol.people import Who
from recognd.protocol.requests import Jpeg


@answers(Needs.GALLERY)
def list_people(engine: Engine, request: people.People) -> people.PeopleList:
    rows = engine.gallery.people()
    return people.PeopleList([people.PersonEntry(who.name, who.id, n) for who, n in rows])


@answers(Needs.GALLERY)
def list_photos(engine: Engine, request: people.Photos) -> people.PhotoList:
    rows = engine.gallery.photos(engine.gallery.require(request.name))
    return people.PhotoList([people.PhotoEntry(*row) for row in rows])


@answers(Needs.GALLERY)
def photo(engine: Engine, request: people.Photo) -> Jpeg:
    return Jpeg(engine.gallery.photo(request.photo)[1].jpeg)


@answers(Needs.GALLERY)
def rename(engine: Engine, request: people.Rename) -> Who:
    person = engine.gallery.rename(engine.gallery.require(request.old), request.new)
    engine.changed("renamed", person)
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def forget(engine: Engine, request: people.Forget) -> Who:
    person = engine.gallery.require(request.name)
    engine.changed("forgotten", person, engine.gallery.remove_person(person))
    engine.gallery.scrub()
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def remove_photo(engine: Engine, request: people.RemovePhoto) -> Who:
    person, photo = engine.gallery.photo(request.photo)
    own = sum(not impostor for _, impostor, _ in engine.gallery.photos(person))
    if own == 1 and not photo.impostor:
        raise RecogndError(f"that is the only photo of {person.name}; forget them instead")
    engine.gallery.remove_photo(request.photo)
    engine.changed("corrected", person)
    engine.gallery.scrub()
    return Who(person.name, person.id)
