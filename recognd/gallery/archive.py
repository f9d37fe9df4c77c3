"""Export and import. An archive is a gallery file without templates, so it shares migrations."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from recognd.gallery.file import Damaged
from recognd.gallery.store import Gallery
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import MAX_RESTORED_PHOTOS
from recognd.protocol.person import Person
from recognd.system.files import replacing


def export_gallery(source: Path, target: Path) -> int:
    """Return how many people were written. `target` changes only once the copy is sound."""
    if not source.exists():
        raise RecogndError(f"nobody has been enrolled: there is no {source}")
    if not target.parent.is_dir():
        raise RecogndError(f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise RecogndError(f"{target} is not an ordinary file")
    if target.exists() and target.samefile(source):
        raise RecogndError(f"{target} is the gallery itself")
    with closing(Gallery(source, writable=False)) as gallery, replacing(target.resolve()) as draft:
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
    archive: Gallery, person: Person, on_damage: Callable[[Damaged], None]
) -> Iterator[dict[str, Any]]:
    """Yield the fields of the `restore` requests that merge one person into a gallery."""
    # Their own photos go first, to tell them from a namesake.
    ids = [photo for photo, _, _ in sorted(archive.photos(person), key=lambda row: row[1])]
    for start in range(0, len(ids) or 1, MAX_RESTORED_PHOTOS):
        photos = []
        for photo_id in ids[start : start + MAX_RESTORED_PHOTOS]:
            try:
                photos.append(asdict(archive.photo(photo_id)[1]))
            except Damaged as damage:
                on_damage(damage)
        if photos or not ids:
            who = {"person": person.id, "name": person.name}
            yield who | {"photos": photos, "attributes": archive.attributes(person)}
