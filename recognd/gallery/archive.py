"""Export and import. An archive is a gallery file without templates, so it shares migrations."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from recognd.gallery import erasure
from recognd.gallery.facts import Facts, Photo, PhotoFact
from recognd.gallery.file import Damaged
from recognd.gallery.schema import photo_key
from recognd.gallery.store import Gallery, Templates
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.faces import MAX_RESTORED_PHOTOS, Restore, StoredPhoto
from recognd.protocol.names import clean_name
from recognd.protocol.steps import Step
from recognd.system.files import writing_out


def export_gallery(source: Path, target: Path) -> int:
    """Return how many people were written. `target` changes only once the copy is sound."""
    if not source.exists():
        raise RecogndError(f"nobody has been enrolled: there is no {source}")
    with (
        writing_out(target, source.parent) as draft,
        closing(Gallery(source, writable=False)) as gallery,
    ):
        gallery.check()
        gallery.copy_to(draft, known_as=target)
        with closing(Gallery(draft, writable=False)) as copy:
            copy.check()
            return len(copy.everyone())


def open_archive(path: Path) -> Gallery:
    with path.open("rb") as file:
        if file.read(6) != b"SQLite":
            raise RecogndError(f"{path} is not a recognd gallery")
    return Gallery(path, writable=False)


def restore_requests(
    archive: Gallery, person_id: str, on_damage: Callable[[Damaged], None]
) -> Iterator[Restore]:
    """Yield the requests that merge what is stored under one id into a gallery."""
    with archive.reading() as database:
        facts = Facts(database, person_id)
        lineages = facts.lineages()
    person = archive.stored(person_id)
    assert person
    # Their own photos go first, to tell them from a namesake.
    keys = sorted(filter(facts.values.get, facts.photos), key=lambda k: facts.values[k]["impostor"])
    for start in range(0, len(keys) or 1, MAX_RESTORED_PHOTOS):
        photos, batch = [], keys[start : start + MAX_RESTORED_PHOTOS]
        for key in batch:
            try:
                photos.append(StoredPhoto(**vars(archive.photo(facts.photos[key]))))
            except Damaged as damage:
                lineages.pop(key, None)
                on_damage(damage)
        # A lineage that comes without its photo says that the photo was removed.
        known = {key: each for key, each in lineages.items() if key in batch or key not in keys}
        if photos or not keys:
            attributes, heir = archive.attributes(person), facts.values["merged_into"]
            added = {key: facts.values[key]["added"] for key in batch}
            yield Restore(person_id, person.name, photos, attributes, heir, known, added)


def was_removed(gallery: Gallery, request: Restore, photo: Photo) -> bool:
    """Whether the person has had a photo here, under any id. A revival brings all theirs back."""
    if not (heir := gallery.heir(request.person)):
        return False
    with gallery.reading() as database:
        ids = gallery.ids_of(heir.id)
        return any(
            photo_key(each, photo.digest) in Facts(database, each).lineages() for each in ids
        )


def add_missing(
    gallery: Gallery, request: Restore, photos: Sequence[tuple[Photo, Templates]]
) -> Step:
    """Add these photos, and the other facts that have never had a value here."""
    person, now = request.person, time.time()
    by_key = {photo_key(person, photo.digest): (photo, each) for photo, each in photos}
    values = dict.fromkeys(request.lineages) | json.loads(
        msgspec.json.encode(request.attributes or {})
    )
    values |= {
        key: PhotoFact(impostor=p.impostor, added=request.added.get(key, now))
        for key, (p, _) in by_key.items()
    }
    values |= {"name": request.name and clean_name(request.name)}
    values |= {"merged_into": request.merged_into, "enrolled": bool(request.name)}
    with gallery.change() as database, gallery.entry("imported") as draft:
        facts = draft.facts(person)
        decided = earlier = {*facts.lineages()}
        if facts.values["enrolled"] or facts.values["merged_into"]:
            del values["enrolled"], values["merged_into"]
        elif request.revive:
            erasure.revive(database, person)
            decided = {key for key in earlier if facts.values.get(key) or not values.get(key)}
        for key, value in values.items():
            if key not in decided and (value or key in request.lineages):
                lineage = None if key in earlier else request.lineages.get(key, [])
                draft.set(person, key, value, by_key[key][0] if key in by_key else None, lineage)
        gallery.add_templates(
            {facts.photos[key]: each for key, (_, each) in by_key.items() if key not in decided}
        )
        return draft.entry.steps.get(person, {})


def check_revival(gallery: Gallery, request: Restore) -> None:
    """Raise if it would bring back someone who was forgotten or removed here, and may not."""
    with gallery.reading() as database:
        facts = Facts(database, request.person)
        if facts.values["enrolled"] or facts.values["merged_into"]:
            return
        if database.execute(
            "SELECT 1 FROM departed, fleet WHERE person = ?", [facts.person]
        ).fetchone():
            raise RecogndError("this person has since been forgotten in the fleet")
        was_here = "enrolled" in facts.lineages() or erasure.was_erased(database, facts.person)
        if was_here and not request.revive:
            raise RecogndError("this person was forgotten or removed here", Code.FORGOTTEN)
