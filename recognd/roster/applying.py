"""Taking a roster to the gallery: first the photos that are new, and then the list."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from recognd.capture.folders import files_in, is_system_file
from recognd.client import Control, NotRunning, RecogndError
from recognd.protocol.faces import MAX_FILES, Crop, Crops
from recognd.protocol.requests import Picture
from recognd.protocol.roster import Plan, Problem, Roster, RosterPhotos, RosterRow
from recognd.roster.reading import Sheet

SAMPLED_BYTES = 1 << 16
"""A file is known by its size and its two ends, so that a roster need not read gigabytes."""
SIDECARS = {".csv", ".json", ".pdf", ".txt", ".xmp"}


class PhotoFile(Protocol):
    @property
    def name(self) -> str: ...
    def sample(self) -> bytes: ...
    def source(self) -> Path | bytes: ...


class OnDisk(NamedTuple):
    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def sample(self) -> bytes:
        if not self.path.is_file():
            raise RecogndError(f"there is no photo {self.path}")
        with self.path.open("rb") as file:
            return sample_of(file.fileno(), 0, os.fstat(file.fileno()).st_size)

    def source(self) -> Path:
        return self.path


Finder = Callable[[RosterRow, str], list[PhotoFile]]
"""Takes a row and what its `photo` column says."""


def sample_of(descriptor: int, start: int, size: int) -> bytes:
    length = min(size, SAMPLED_BYTES)
    ends = (os.pread(descriptor, length, at) for at in {start, start + size - length})
    return b"%d " % size + b"".join(sorted(ends))


def digest_of(files: list[PhotoFile]) -> str | None:
    samples = sorted(hashlib.sha256(file.sample()).digest() for file in files)
    return hashlib.sha256(b"".join(samples)).hexdigest()[:32] if files else None


def by_id(files: Iterable[tuple[PurePosixPath | Path, PhotoFile]]) -> dict[str, list[PhotoFile]]:
    """Sort files under the id that they, or the first folder in their paths, are named after."""
    found = defaultdict(list)
    for path, file in files:
        if path.suffix.lower() not in SIDECARS and not is_system_file(Path(path)):
            found[
                unicodedata.normalize("NFC", path.parts[0] if path.parts[1:] else path.stem)
            ].append(file)
    return found


def in_folder(folder: Path | None, beside: Path) -> Finder:
    """With no folder, a `photo` column's paths start `beside` the list."""
    if folder and not folder.is_dir():
        raise RecogndError(f"there is no folder {folder}")
    named = (
        by_id((each.relative_to(folder), OnDisk(each)) for each in files_in(folder))
        if folder
        else {}
    )

    def find(row: RosterRow, photo: str) -> list[PhotoFile]:
        if photo:
            return [*map(OnDisk, files_in((folder or beside) / photo.replace("\\", "/")))]
        return named.get(row.external_id, [])

    return find


def prepare(
    control: Control,
    sheet: Sheet,
    find: Finder,
    options: Roster,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Roster, Plan]:
    """Return the request that would apply it, and what that would do. Nothing changes yet."""
    problems, files = [*sheet.problems], dict[int, list[PhotoFile]]()
    for row in sheet.rows:
        try:
            files[row.row] = find(row, sheet.photos[row.row])
            row.photo_files = digest_of(files[row.row])
        except (RecogndError, OSError) as error:
            problems.append(Problem(row.row, str(error)))
    expects_photos = options.expects_photos or any(sheet.photos.values())
    request = replace(options, rows=sheet.rows, expects_photos=expects_photos, dry_run=True)
    plan, rows = control.ask(request), {row.row: row for row in sheet.rows}
    if plan.needs_photos and not (problems or plan.problems):
        for done, number in enumerate(plan.needs_photos, 1):
            try:
                control.ask(
                    RosterPhotos(rows[number].photo_files or "", _crops(control, files[number]))
                )
            except NotRunning:
                raise
            except RecogndError as error:
                problems.append(Problem(number, str(error)))
            progress(done, len(plan.needs_photos))
        plan = control.ask(request)
    first_of_row = {each.row: each for each in reversed([*problems, *plan.problems])}
    plan.problems, plan.ignored = [first_of_row[row] for row in sorted(first_of_row)], sheet.ignored
    return replace(request, dry_run=False), plan


def apply(control: Control, request: Roster) -> Plan:
    plan = control.ask(request)
    if plan.needs_photos or plan.problems or (plan.drastic and not request.confirmed):
        raise RecogndError("the gallery changed meanwhile, so nothing was applied; try again")
    return plan


def _crops(control: Control, files: list[PhotoFile]) -> list[Crops]:
    from recognd.capture.pictures import pictures_of

    if len(files) > MAX_FILES:
        raise RecogndError(f"a person may have at most {MAX_FILES} photos in a roster")
    crops = []
    for file in files:
        try:
            crops.append(
                control.ask(Crop([Picture(**each) for each in pictures_of(file.source())]))
            )
        except NotRunning:
            raise
        except RecogndError as error:
            raise RecogndError(
                f"{file.name}: {str(error).partition(', or choose one')[0]}"
            ) from None
    return crops
