"""A subject's examples, which are a person's photos."""

import math
import uuid
from typing import Annotated

import msgspec
from msgspec import Meta

from recognd.bridges.web.compreface.asking import Asked, image_id, photo_of
from recognd.bridges.web.compreface.errors import Number, refusal, unless_absent
from recognd.bridges.web.daemon import Daemon
from recognd.bridges.web.messages import jpeg_reply
from recognd.bridges.web.photos import enroll_crops, pictures_in
from recognd.protocol import people
from recognd.protocol.errors import Code
from recognd.protocol.faces import Crop, FaceNumber
from recognd.protocol.requests import MAX_PAGE, Jpeg


class _New(msgspec.Struct):
    subject: str | None = None
    force: bool = False
    face: FaceNumber | None = None


class _Page(msgspec.Struct):
    subject: str | None = None
    page: Annotated[int, Meta(ge=0, le=2**31)] = 0
    size: Annotated[int, Meta(ge=1)] = 20


async def add(asked: Asked) -> dict[str, str]:
    photo, new = await asked.photo_and(_New)
    if new.subject is None:
        raise refusal("the parameter `subject` is missing", Number.MISSING_PARAMETER)
    control = asked.daemon.control

    def enroll() -> people.PhotoOwner:
        crops = control.ask(Crop(pictures_in(photo), new.face))
        enroll_crops(control, crops, name=new.subject, force=new.force)
        return control.ask(people.FindPhoto(digest=crops.photos[0].digest))

    owner = await asked.daemon.photos.run(enroll)
    return _example(owner.photo, owner.name)


async def listing(asked: Asked) -> object:
    page = asked.parameters(_Page)
    size, subjects = min(page.size, 2 * MAX_PAGE), await people_called(asked.daemon, page.subject)
    skip, examples = page.page * size, list[dict[str, str]]()
    for subject in subjects:
        if skip < subject.photos and len(examples) < size:
            photos = (await asked.daemon.ask(people.Photos(person=subject.person))).photos
            own = [_example(each.photo, subject.name) for each in photos if not each.impostor]
            examples += own[max(skip, 0) :]
        skip -= subject.photos
    total = sum(subject.photos for subject in subjects)
    return {
        "faces": examples[:size],
        "page_number": page.page,
        "page_size": size,
        "total_pages": math.ceil(total / size),
        "total_elements": total,
    }


async def download(asked: Asked) -> object:
    """As in CompreFace, an example that is not there is an empty reply."""
    picture = Jpeg(b"")
    with unless_absent():
        owner = await owner_of(asked.daemon, asked.request.path_params["image_id"])
        picture = await asked.daemon.ask(people.Photo(owner.photo))
    reply = jpeg_reply(picture)
    reply.headers["cross-origin-resource-policy"] = "cross-origin"  # for other sites' img tags
    return reply


async def delete_one(asked: Asked) -> object:
    asked.require_only()
    return await _delete(asked.daemon, asked.request.path_params["image_id"])


async def delete_some(asked: Asked) -> object:
    deleted = []
    for each in asked.json(list[uuid.UUID]):
        with unless_absent():
            deleted.append(await _delete(asked.daemon, str(each)))
    return deleted


async def owner_of(daemon: Daemon, example: str) -> people.PhotoOwner:
    with unless_absent():
        return await daemon.ask(people.FindPhoto(photo_of(example)))
    raise refusal(f"there is no example {example}", Number.NO_EXAMPLE, Code.NOT_FOUND)


async def people_called(daemon: Daemon, name: str | None) -> list[people.PersonEntry]:
    """Return the person of that name, if there is one. With no name, everyone."""
    if name is None:
        return (await daemon.ask(people.People())).people
    with unless_absent():
        return [await daemon.ask(people.Describe(name))]
    return []


async def _delete(daemon: Daemon, example: str) -> dict[str, str]:
    owner = await owner_of(daemon, example)
    photos = (await daemon.ask(people.Photos(person=owner.person))).photos
    if [each.photo for each in photos if not each.impostor] == [owner.photo]:
        await daemon.ask(people.ClearPhotos(owner.person))
    else:
        await daemon.ask(people.RemovePhoto(owner.photo))
    return _example(owner.photo, owner.name)


def _example(photo: int, subject: str) -> dict[str, str]:
    return {"image_id": image_id(photo), "subject": subject}
