"""Subjects, which are people."""

import msgspec

from recognd.bridges.web.compreface import examples
from recognd.bridges.web.compreface.asking import Asked
from recognd.bridges.web.compreface.errors import Number, refusal, unless_absent
from recognd.bridges.web.compreface.examples import people_called
from recognd.bridges.web.daemon import Daemon
from recognd.bridges.web.messages import json_reply
from recognd.protocol import people
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key

MAX_EMPTY = 10_000


class _Named(msgspec.Struct):
    subject: str


class _Forced(msgspec.Struct):
    force: bool = False


class Subjects:
    """Programs delete examples in order to upload them again, and know nothing of last days,
    groups or visits. So only a request to delete one subject, by name, erases a person.
    """

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._empty: dict[str, str] = {}
        """New subjects, who become people with their first example."""
        self._deleted: set[str] = set()
        """The ids of people who are no subjects, since all subjects were deleted."""

    async def add(self, asked: Asked) -> object:
        name = _valid(asked.json(_Named).subject)
        person = await self._person(name)
        if person and person.person in self._deleted:
            self._deleted.remove(person.person)
            return json_reply({"subject": person.name}, 201)
        if person or name_key(name) in self._empty:
            raise RecogndError("Subject already exists", Code.NAME_TAKEN)
        if len(self._empty) >= MAX_EMPTY:
            raise RecogndError(
                f"{MAX_EMPTY} subjects have no example yet; add some, or delete them"
            )
        self._empty[name_key(name)] = name
        return json_reply({"subject": name}, 201)

    async def add_example(self, asked: Asked) -> object:
        example = await examples.add(asked)
        await self._people(example["subject"])  # who is now neither empty nor deleted
        return json_reply(example, 201)

    async def listing(self, _: Asked) -> object:
        names = [person.name for person in await self._subjects()]
        return {"subjects": sorted([*names, *self._empty.values()], key=name_key)}

    async def rename(self, asked: Asked) -> object:
        """To take another subject's name is to be merged into them, if the faces agree."""
        old, new = _valid(asked.request.path_params["subject"]), _valid(asked.json(_Named).subject)
        if old == new:
            return {"updated": False}
        source, target = await self._person(old), await self._person(new)
        if not source:
            self._take_empty(old)
            if not target:
                self._empty[name_key(new)] = new
        elif target and target.person != source.person:
            force = asked.parameters(_Forced).force
            await self._daemon.ask(people.Merge(source.person, target.person, force))
        else:
            await self._daemon.ask(people.Rename(person=source.person, new=new))
            self._drop_empty(new)
        return {"updated": True}

    async def delete_one(self, asked: Asked) -> object:
        asked.require_only()
        name = _valid(asked.request.path_params["subject"])
        if person := await self._person(name):
            return {"subject": (await self._daemon.ask(people.Forget(person=person.person))).name}
        return {"subject": self._take_empty(name)}

    async def delete_all(self, asked: Asked) -> object:
        asked.require_only()
        subjects, empty = await self._subjects(), len(self._empty)
        await self._clear_photos(subjects)
        self._empty.clear()
        self._deleted.update(person.person for person in subjects)
        return {"deleted": len(subjects) + empty}

    async def delete_examples(self, asked: Asked) -> object:
        """Only a `subject` that is left out means everyone: an empty one is someone's mistake."""
        asked.require_only("subject")
        name = asked.request.query_params.get("subject")
        whose = await people_called(self._daemon, name if name is None else _valid(name))
        return {"deleted": await self._clear_photos(whose)}

    async def _clear_photos(self, whose: list[people.PersonEntry]) -> int:
        removed = 0
        for person in whose:
            with unless_absent():
                removed += (await self._daemon.ask(people.ClearPhotos(person.person))).removed
        return removed

    async def _person(self, name: str) -> people.PersonEntry | None:
        return next(iter(await self._people(name)), None)

    async def _subjects(self) -> list[people.PersonEntry]:
        return [each for each in await self._people(None) if each.person not in self._deleted]

    async def _people(self, name: str | None) -> list[people.PersonEntry]:
        found = await people_called(self._daemon, name)
        for person in found:
            self._drop_empty(person.name)
            if person.photos:
                self._deleted.discard(person.person)
        return found

    def _drop_empty(self, name: str) -> None:
        self._empty.pop(name_key(name), None)

    def _take_empty(self, name: str) -> str:
        if name_key(name) not in self._empty:
            raise RecogndError(f"Subject {name} not found", Code.NOT_FOUND)
        return self._empty.pop(name_key(name))


def _valid(name: str) -> str:
    try:
        return clean_name(name)
    except RecogndError as error:
        raise refusal(str(error), Number.CONSTRAINT) from None
