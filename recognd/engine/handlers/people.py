"""Listing, renaming, editing, merging and forgetting. Only merging needs a model."""

from collections.abc import Iterable

import msgspec

from recognd.engine import correcting
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.protocol import people
from recognd.protocol.attributes import MAX_GROUPS, Attributes
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key
from recognd.protocol.people import PersonEntry, Who
from recognd.protocol.person import Person
from recognd.protocol.requests import Jpeg
from recognd.recognition.evidence import joined
from recognd.recognition.matcher import SAME_PERSON


@answers(Needs.GALLERY)
def list_people(engine: Engine, request: people.People) -> people.PeopleList:
    rows = engine.gallery.people(request.after or "", request.limit and request.limit + 1)
    entries = _entries(engine, rows[: request.limit])
    return people.PeopleList(entries, entries[-1].name if len(rows) > len(entries) else None)


@answers(Needs.GALLERY)
def describe(engine: Engine, request: people.Describe) -> PersonEntry:
    return _entry(engine, engine.gallery.require(request.name, request.person))


@answers(Needs.GALLERY)
def list_photos(engine: Engine, request: people.Photos) -> people.PhotoList:
    rows = engine.gallery.photos(engine.gallery.require(request.name, request.person))
    rest = [people.PhotoEntry(*row) for row in rows if row[0] > int(request.after or 0)]
    page = rest[: request.limit]
    return people.PhotoList(page, str(page[-1].photo) if len(rest) > len(page) else None)


@answers(Needs.GALLERY)
def find_photo(engine: Engine, request: people.FindPhoto) -> people.PhotoOwner:
    gallery, photo_id = engine.gallery, request.photo
    if request.digest and (owner := gallery.owner_of(request.digest)):
        [photo_id] = gallery.photos_with(owner, [request.digest])
    if photo_id is not None:
        person, stored = gallery.photo(photo_id)
        if not stored.impostor:
            return people.PhotoOwner(person.name, person.id, photo_id)
    raise RecogndError("nobody has that photo", Code.NOT_FOUND)


@answers(Needs.GALLERY)
def photo(engine: Engine, request: people.Photo) -> Jpeg:
    return Jpeg(engine.gallery.photo(request.photo)[1].jpeg)


@answers(Needs.GALLERY)
def rename(engine: Engine, request: people.Rename) -> Who:
    person = engine.gallery.rename(engine.gallery.require(request.old, request.person), request.new)
    engine.changed("renamed", person)
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def edit(engine: Engine, request: people.Edit) -> PersonEntry:
    person = engine.gallery.require(person_id=request.person)
    changes = {
        field: value
        for field in Attributes.__struct_fields__
        if (value := getattr(request, field)) is not msgspec.UNSET
    }
    if "groups" in changes:
        changes["groups"] = _distinct(changes["groups"])
    attributes = msgspec.structs.replace(engine.gallery.attributes(person), **changes)
    person = engine.gallery.edit(person, attributes, renew="valid_until" in changes)
    engine.changed("edited", person)
    return _entry(engine, person)


@answers(Needs.MODELS)
def merge(engine: Engine, request: people.Merge) -> PersonEntry:
    gallery, matcher = engine.gallery, engine.recogniser.matcher
    source, target = (gallery.require(person_id=each) for each in (request.person, request.into))
    if source.id == target.id:
        raise RecogndError(f"{source.name} cannot be merged into themselves")
    going, staying = (joined(engine.faces_of(each)) for each in (source, target))
    if not request.force and (matcher.likeness(going, staying) or 0) < SAME_PERSON:
        problem = f"{source.name} does not look like {target.name}"
        if not (going and staying):
            problem = f"{(target if going else source).name} has no photo to compare"
        raise RecogndError(problem, Code.UNLIKE_PERSON)
    attributes = Attributes(
        target.external_id or source.external_id,
        _distinct(target.groups + source.groups),
        gallery.attributes(target).valid_until,
    )
    target = engine.merge(source, target, attributes)
    correcting.lift_rejections(engine, target, going, staying)
    correcting.lift_rejections(engine, target, staying, going)
    return _entry(engine, target)


@answers(Needs.GALLERY)
def forget(engine: Engine, request: people.Forget) -> people.Erasure:
    person = engine.gallery.require(request.name, request.person)
    engine.gallery.require_own_changes()
    return people.Erasure(person.name, person.id, engine.forget(person))


@answers(Needs.GALLERY)
def remove_photo(engine: Engine, request: people.RemovePhoto) -> Who:
    person, _ = engine.gallery.photo(request.photo)
    photos = {each: (impostor, added) for each, impostor, added in engine.gallery.photos(person)}
    doomed = {request.photo}
    if request.together:
        doomed = {each for each, batch in photos.items() if batch == photos[request.photo]}
    if all(impostor for each, (impostor, _) in photos.items() if each not in doomed):
        which = "that is the only photo" if len(doomed) == 1 else "those are the only photos"
        raise RecogndError(f"{which} of {person.name}; forget them instead")
    engine.gallery.remove_photos(doomed)
    engine.changed("corrected", person)
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def clear_photos(engine: Engine, request: people.ClearPhotos) -> people.Cleared:
    person = engine.gallery.require(person_id=request.person)
    if own := [photo for photo, impostor, _ in engine.gallery.photos(person) if not impostor]:
        engine.gallery.remove_photos(own)
        engine.changed("corrected", person)
    return people.Cleared(person.name, person.id, len(own))


def _entry(engine: Engine, person: Person) -> PersonEntry:
    own = sum(not impostor for _, impostor, _ in engine.gallery.photos(person))
    return _entries(engine, [(person, own)])[0]


def _entries(engine: Engine, rows: Iterable[tuple[Person, int]]) -> list[PersonEntry]:
    last_days, expired = engine.gallery.last_days(), engine.gallery.expired()
    return [
        PersonEntry(
            *(who.name, who.id, photos, who.external_id, who.groups),
            *(last_days.get(who.id), who.id in expired),
        )
        for who, photos in rows
    ]


def _distinct(groups: Iterable[str]) -> tuple[str, ...]:
    """Groups are tidied and compared as names are."""
    first_spellings: dict[str, str] = {}
    for group in groups:
        first_spellings.setdefault(name_key(group), clean_name(group))
    if len(first_spellings) > MAX_GROUPS:
        raise RecogndError(f"a person may be in at most {MAX_GROUPS} groups")
    return tuple(first_spellings.values())
