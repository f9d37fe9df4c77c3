"""Making the gallery agree with news from the fleet's server, in one transaction.

The server alone decides between two values of a fact. A fact that is still to be sent is passed
over, and sending it brings the news again. Nobody is removed for being absent from the server.
"""

import json
import logging
from collections import defaultdict
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from recognd.fleet.replica import save
from recognd.gallery.enrolment import check_stored
from recognd.gallery.facts import Facts, Photo, PhotoFact
from recognd.gallery.schema import photo_key
from recognd.gallery.store import Gallery
from recognd.protocol.attributes import Attributes
from recognd.protocol.audit import Actor
from recognd.protocol.errors import RecogndError
from recognd.protocol.fleet import PHOTOS_AT_ONCE, Fact, Membership, News, Receipt
from recognd.protocol.names import clean_name
from recognd.protocol.requests import Id
from recognd.protocol.steps import PHOTO

log = logging.getLogger(__name__)

TYPES: dict[str, Any] = {each.name: each.type for each in msgspec.structs.fields(Attributes)}
TYPES |= {"name": str, "photo_files": Id, "merged_into": Id, "enrolled": bool}


def actor_of(fact: Fact) -> Actor:
    return Actor(fact.device or "the fleet", "device")


def take_in(gallery: Gallery, membership: Membership, news: News) -> Receipt:
    """Whoever the news says is forgotten must have been erased first."""
    receipt = Receipt([], [])
    with gallery.change() as database:
        for fact in news.forgotten:
            database.execute(
                "INSERT INTO departed VALUES (?1, ?2, ?3, ?4, 0) ON CONFLICT DO UPDATE"
                " SET value = ?3, lineage = ?4, unsent = 0 WHERE fact = 'forgotten' OR NOT unsent",
                (fact.person, fact.key, json.dumps(fact.value), " ".join(fact.lineage)),
            )
        for person, facts in news.people.items():
            if not database.execute("SELECT 1 FROM departed WHERE person = ?", [person]).fetchone():
                own = Facts(database, person)
                changes = _changes(own, facts, membership.read_only)
                _put(gallery, own, changes, _photos(own, changes, news, receipt), receipt)
        position = news.position
        if receipt.lacking:
            position = replace(position, changed=membership.position.changed)
        caught_up = membership.caught_up or not (news.more or receipt.lacking)
        new = replace(membership, position=position, mark=news.mark, caught_up=caught_up)
        if new != membership:
            save(database, new)
    del receipt.lacking[PHOTOS_AT_ONCE:]
    return receipt


def _changes(own: Facts, shared: list[Fact], read_only: bool) -> list[Fact]:
    """What a read-only device cannot send gives way, unless it alone has it."""
    unsent, lineages = own.lineages("unsent"), own.lineages()
    absent = lineages.keys() - unsent.keys() - {fact.key for fact in shared}
    changes = [Fact(own.person, key, None, []) for key in absent if own.values.get(key)]
    for fact in filter(_is_sound, shared):
        is_same = (own.values.get(fact.key), lineages.get(fact.key)) == (fact.value, fact.lineage)
        if read_only if fact.key in unsent else not is_same:
            changes.append(fact)
    return changes


def _photos(own: Facts, changes: list[Fact], news: News, receipt: Receipt) -> dict[str, Photo]:
    photos = {}
    for key in {fact.key for fact in changes} & news.photos.keys():
        try:
            if key != photo_key(own.person, news.photos[key].digest):
                raise RecogndError("it is not the one that was asked for")
            photos[key] = check_stored(Photo(**asdict(news.photos[key])))
        except RecogndError as error:
            log.warning("a photo of person %s from the fleet is left out: %s", own.person, error)
            receipt.unusable.append(key)
    return photos


def _put(
    gallery: Gallery, own: Facts, changes: list[Fact], photos: dict[str, Photo], receipt: Receipt
) -> None:
    lacking = [
        fact
        for fact in changes
        if fact.key.startswith(PHOTO) and fact.value and fact.key not in own.photos | photos
    ]
    wanted = [fact for fact in lacking if fact.key not in receipt.unusable]
    # Impostors come first, or for a moment one of them could be named.
    receipt.lacking += [fact.key for fact in sorted(wanted, key=lambda f: not f.value["impostor"])]
    if wanted and not (photos or own.values["name"]):
        return  # so that they arrive together with a face
    by_actor = defaultdict(list)
    for fact in sorted(changes, key=lambda fact: fact.key != "name"):
        if fact not in lacking:
            by_actor[actor_of(fact)].append(fact)
    for actor, facts in by_actor.items():
        with gallery.entry(actor=actor) as draft:
            for fact in facts:
                draft.set(own.person, fact.key, fact.value, photos.get(fact.key), fact.lineage)


def _is_sound(fact: Fact) -> bool:
    try:
        kind = PhotoFact if fact.key.startswith(PHOTO) else TYPES[fact.key]
        if fact.value is not None:
            fact.value = json.loads(msgspec.json.encode(msgspec.convert(fact.value, kind))) or None
            fact.value = clean_name(fact.value or "") if fact.key == "name" else fact.value
    except (KeyError, msgspec.ValidationError, RecogndError):
        log.warning("the %s of person %s from the fleet is left out", fact.key, fact.person)
        return False
    return True
