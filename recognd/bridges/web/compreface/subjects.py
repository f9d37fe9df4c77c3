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
    """The gallery has nobody without a photo, so a subject with no example yet is kept here."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._empty: dict[str, str] = {}

    async def add(self, asked: Asked) -> object:
        name = _valid(asked.json(_Named).subject)
        if await self._person(name) or name_key(name) in self._empty:
            raise RecogndError("Subject already exists", Code.NAME_TAKEN)
        if len(self._empty) >= MAX_EMPTY:
            raise RecogndError(
                f"{MAX_EMPTY} subjects have no example yet; add some, or delete them"
            )
        self._empty[name_key(name)] = name
        return json_reply({"subject": name}, 201)

    async def add_example(self, asked: Asked) -> object:
        example = await examples.add(asked)
        self._drop_empty(example["subject"])
        return json_reply(example, 201)

    async def listing(self, _: Asked) -> object:
        names = [person.name for person in await self._everyone()]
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
        name = _valid(asked.request.path_params["subject"])
        if person := await self._person(name):
            return {"subject": (await self._daemon.ask(people.Forget(person=person.person))).name}
        return {"subject": self._take_empty(name)}

    async def delete_all(self, _: Asked) -> object:
        everyone, empty = await self._everyone(), len(self._empty)
        await self._forget(everyone)
        self._empty.clear()
        return {"deleted": len(everyone) + empty}

    async def delete_examples(self, asked: Asked) -> object:
        """Only a `subject` that is left out means everyone: an empty one is someone's mistake."""
        if (name := asked.request.query_params.get("subject")) is None:
            self._empty.clear()
        else:
            self._drop_empty(_valid(name))
        doomed = await people_called(self._daemon, name)
        await self._forget(doomed)
        return {"deleted": sum(person.photos for person in doomed)}

    async def _forget(self, doomed: list[people.PersonEntry]) -> None:
        for person in doomed:
            with unless_absent():
                await self._daemon.ask(people.Forget(person=person.person))

    async def _person(self, name: str) -> people.PersonEntry | None:
        for person in await people_called(self._daemon, name):
            self._drop_empty(person.name)
            return person
        return None

    async def _everyone(self) -> list[people.PersonEntry]:
        everyone = await people_called(self._daemon, None)
        for person in everyone:
            self._drop_empty(person.name)
        return everyone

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
