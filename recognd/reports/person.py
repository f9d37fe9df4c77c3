"""All that is held on one person, as a ZIP file that can be read without recognd."""

import zipfile
from contextlib import suppress
from typing import IO

import msgspec

from recognd.client import Code, Control, RecogndError
from recognd.protocol import audit, history, people, visits
from recognd.protocol.paging import pages
from recognd.protocol.requests import MAX_PAGE
from recognd.reports.spreadsheet import CHANGES, FLEET_VISITS, VISITS
from recognd.settings import Fleet

GUIDE = """\
person.json       Their name, id and attributes.
photos/           The photos by which they are recognised. The numbers that recognd compares
                  are computed from these alone.
removed-photos/   Photos that were removed, and are kept for a few days so as to undo that.
visits.csv        When they were seen, with any pictures of that in visits/.
fleet-visits.csv  The same at every device, if there are several.
audit.csv         Who changed any of this, and when.

Faces of other people who were mistaken for them are counted in person.json, and not shown.
"""


def write_person(control: Control, fleet: Fleet, person: str, target: IO[bytes]) -> None:
    entry = control.ask(people.Describe(person=person, removed=True))
    stored = control.ask(people.Photos(person=person, removed=True)).photos
    came: list[history.PastVisit] = []
    try:
        for page in control.history_pages(history.History(person=person, limit=MAX_PAGE)):
            came += page
    except RecogndError as error:
        if error.code != Code.UNAVAILABLE or not error.fields.get("off"):
            raise
    audited = pages(control.ask, audit.Audit(person=person, limit=MAX_PAGE))
    changes = [change for page in audited for change in page.changes]
    facts = msgspec.to_builtins(entry) | {"rejections": sum(each.impostor for each in stored)}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", GUIDE)
        archive.writestr("person.json", msgspec.json.format(msgspec.json.encode(facts)))
        for photo in (each for each in stored if not each.impostor):
            name = f"{'removed-' * photo.removed}photos/{photo.photo}.jpg"
            archive.writestr(name, control.ask(people.Photo(photo.photo, removed=True)).jpeg)
        archive.writestr("visits.csv", VISITS.heading() + VISITS.lines(came))
        for visit in (each.visit for each in came if each.pictured):
            with suppress(RecogndError):  # it may have expired meanwhile
                archive.writestr(
                    f"visits/{visit}.jpg", control.ask(visits.HistoryPhoto(visit)).jpeg
                )
        if fleet.url:
            from recognd.fleet.server import Server  # which needs an extra of its own

            with Server(fleet) as server:
                everywhere = FLEET_VISITS.lines(server.visits_of(person))
            archive.writestr("fleet-visits.csv", FLEET_VISITS.heading() + everywhere)
        archive.writestr("audit.csv", CHANGES.heading() + CHANGES.lines(changes))
