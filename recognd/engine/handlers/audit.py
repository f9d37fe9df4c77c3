"""Reading the journal, and taking its entries back."""

from collections.abc import Collection
from functools import cache

from recognd.engine import correcting
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery import journal
from recognd.gallery.store import Gallery
from recognd.gallery.undo import Undoing
from recognd.history.store import label_of
from recognd.protocol import audit
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.steps import Label, described

STEPS_A_PAGE = 1000
"""A page ends early after so many, since a roster is one entry."""


@answers(Needs.GALLERY)
def list_changes(engine: Engine, request: audit.Audit) -> audit.AuditPage:
    gallery, page, steps = engine.gallery, audit.AuditPage([], None), 0
    ids = gallery.ids_of(request.person) if request.person else []
    with gallery.reading() as database:
        for entry in journal.page(database, request, ids):
            if len(page.changes) == request.limit or steps > STEPS_A_PAGE:
                page.next = str(page.changes[-1].change)
                break
            page.changes.append(_described(gallery, entry, ids))
            steps += len(entry.steps)
    return page


@answers(Needs.GALLERY)
def undo(engine: Engine, request: audit.Undo) -> audit.Undone:
    def label(visit: str) -> Label | None:
        seen = correcting.find(engine, visit)
        return label_of(seen.row) if seen else None

    gallery = engine.gallery
    with gallery.change() as database:
        with gallery.entry("undone") as draft:
            Undoing(gallery, database, draft, request.change, label).write()
        outcome = _described(gallery, draft.entry)
        if request.dry_run:
            database.rollback()
    return audit.Undone(outcome.name, outcome.person, request.change, outcome.summary)


@answers(Needs.GALLERY)
def undo_visit(engine: Engine, request: audit.UndoVisit) -> audit.Undone:
    if not ((seen := correcting.find(engine, request.visit)) and seen.row.correction):
        raise RecogndError("that visit has no correction to undo", Code.NOT_FOUND)
    return undo(engine, audit.Undo(seen.row.correction, request.dry_run))


def _described(
    gallery: Gallery, entry: journal.Entry, only: Collection[str] = ()
) -> audit.AuditEntry:
    @cache
    def name_of(person_id: str) -> str | None:
        return person.name if (person := gallery.stored(person_id)) else None

    steps = {
        person: step
        for person, step in entry.steps.items()
        if (not only or person in only) and person not in gallery.unerased
    }
    return described(
        entry.change, entry.time, entry.actor, entry.action or "", entry.undoes, steps, name_of
    )
