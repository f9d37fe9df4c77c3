"""Listing, renaming, editing, merging and forgetting. Only merging needs a model."""

from msgspec.structs import asdict

from recognd.engine import correcting
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.facts import Facts
from recognd.gallery.journal import is_read_only, read_only_refusal
from recognd.protocol import people
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.people import PersonEntry, Who
from recognd.protocol.person import Person
from recognd.protocol.requests import Jpeg
from recognd.recognition.evidence import joined
from recognd.recognition.matcher import SAME_PERSON


@answers(Needs.GALLERY)
def list_people(engine: Engine, request: people.People) -> people.PeopleList:
    gallery, expired = engine.gallery, engine.gallery.expired()
    rows = gallery.people(request.after or "", request.limit and request.limit + 1)
    page = [
        PersonEntry(
            person.name, person.id, photos, expired=person.id in expired, **asdict(attributes)
        )
        for person, attributes, photos in rows[: request.limit]
    ]
    return people.PeopleList(page, gallery.place_of(rows[-2][0]) if len(rows) > len(page) else None)


@answers(Needs.GALLERY)
def describe(engine: Engine, request: people.Describe) -> PersonEntry:
    person = engine.gallery.require(request.name, request.person, removed=request.removed)
    return _entry(engine, person)


@answers(Needs.GALLERY)
def list_photos(engine: Engine, request: people.Photos) -> people.PhotoList:
    person = engine.gallery.require(request.name, request.person, removed=request.removed)
    present = engine.gallery.photos(person)
    rows = engine.gallery.photos(person, removed=True) if request.removed else present
    rest = [
        people.PhotoEntry(*row, row not in present)
        for row in rows
        if row[0] > int(request.after or 0)
    ]
    page = rest[: request.limit]
    return people.PhotoList(page, str(page[-1].photo) if len(rest) > len(page) else None)


@answers(Needs.GALLERY)
def find_photo(engine: Engine, request: people.FindPhoto) -> people.PhotoOwner:
    gallery, photo_id = engine.gallery, request.photo
    if request.digest and (owners := gallery.owners_of(request.digest)):
        [photo_id] = gallery.photos_with(owners[0], [request.digest])
    if photo_id is not None:
        person = gallery.whose(photo_id)
        if not gallery.photo(photo_id).impostor:
            return people.PhotoOwner(person.name, person.id, photo_id)
    raise RecogndError("nobody has that photo", Code.NOT_FOUND)


@answers(Needs.GALLERY)
def photo(engine: Engine, request: people.Photo) -> Jpeg:
    if not request.removed or engine.gallery.unerased:
        engine.gallery.whose(request.photo)
    return Jpeg(engine.gallery.photo(request.photo).jpeg)


@answers(Needs.GALLERY)
def rename(engine: Engine, request: people.Rename) -> Who:
    person = engine.gallery.require(request.old, request.person)
    person = engine.gallery.rename(person, request.new, namesake=request.namesake)
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def edit(engine: Engine, request: people.Edit) -> PersonEntry:
    person = engine.gallery.require(person_id=request.person)
    return _entry(engine, engine.gallery.edit(person, **request.attributes()))


@answers(Needs.MODELS)
def merge(engine: Engine, request: people.Merge) -> PersonEntry:
    gallery, matcher = engine.gallery, engine.recogniser.matcher
    source, target = (gallery.require(person_id=each) for each in (request.person, request.into))
    if source.id == target.id:
        raise RecogndError(f"{source.name} cannot be merged into themselves")
    if request.dry_run:
        remaining = asdict(gallery.merged_attributes(source, target))
        photos = _entry(engine, source).photos + _entry(engine, target).photos
        expired = gallery.expired() & {source.id, target.id}
        return PersonEntry(target.name, target.id, photos, expired=bool(expired), **remaining)
    going, staying = (joined(engine.faces_of(each)) for each in (source, target))
    if not request.force and (matcher.likeness(going, staying) or 0) < SAME_PERSON:
        problem = f"{source.name} does not look like {target.name}"
        if not (going and staying):
            problem = f"{(target if going else source).name} has no photo to compare"
        raise RecogndError(problem, Code.UNLIKE_PERSON)
    with gallery.entry():
        target = gallery.merge(source, target)
        correcting.lift_rejections(engine, target, going, staying)
        correcting.lift_rejections(engine, target, staying, going)
    return _entry(engine, target)


@answers(Needs.GALLERY)
def forget(engine: Engine, request: people.Forget) -> people.Erasure:
    """A read-only device can forget those whom its fleet has never had."""
    gallery = engine.gallery
    person = gallery.require(request.name, request.person, removed=True)
    with gallery.reading() as database:
        if is_read_only(database) and Facts(database, person.id).lineages("NOT unsent"):
            raise read_only_refusal()
    engine.forget(dict.fromkeys(gallery.ids_of(person.id), gallery.actor))
    return people.Erasure(person.name, person.id, engine.erasure_problem)


@answers(Needs.GALLERY)
def remove_photo(engine: Engine, request: people.RemovePhoto) -> Who:
    person = engine.gallery.whose(request.photo)
    photos = {each: (impostor, added) for each, impostor, added in engine.gallery.photos(person)}
    doomed = {request.photo}
    if request.together:
        doomed = {each for each, batch in photos.items() if batch == photos[request.photo]}
    if all(impostor for each, (impostor, _) in photos.items() if each not in doomed):
        which = "that is the only photo" if len(doomed) == 1 else "those are the only photos"
        raise RecogndError(f"{which} of {person.name}; forget them instead")
    engine.gallery.remove_photos(doomed)
    return Who(person.name, person.id)


@answers(Needs.GALLERY)
def clear_photos(engine: Engine, request: people.ClearPhotos) -> people.Cleared:
    person = engine.gallery.require(person_id=request.person)
    own = [photo for photo, impostor, _ in engine.gallery.photos(person) if not impostor]
    engine.gallery.remove_photos(own)
    return people.Cleared(person.name, person.id, len(own))


def _entry(engine: Engine, person: Person) -> PersonEntry:
    gallery = engine.gallery
    own = sum(not impostor for _, impostor, _ in gallery.photos(person))
    attributes, expired = asdict(gallery.attributes(person)), person.id in gallery.expired()
    return PersonEntry(person.name, person.id, own, expired=expired, **attributes)
