"""Whole files, in and out. They pass through the disk under no name, so a kill leaves no copy."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import msgspec
from starlette.responses import StreamingResponse

from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.bodies import punctual
from recognd.protocol.audit import Contents
from recognd.protocol.errors import Code, RecogndError
from recognd.reports.person import write_person

CHUNK = 1 << 20


class Restoring(msgspec.Struct):
    replace: bool = False
    """Without it, the backup is only checked and described."""


async def person(call: Call) -> StreamingResponse:
    services = call.services
    write = partial(write_person, services.daemon.control, services.fleet(), call.fields["person"])
    return await _zip_reply(call, write)


async def backup(call: Call) -> StreamingResponse:
    from recognd.backup.archive import write_backup

    return await _zip_reply(call, partial(write_backup, call.services.settings))


async def restore(call: Call) -> Contents:
    from recognd.backup import archive

    services, state_dir = call.services, call.services.settings.state_dir

    def take(file: IO[bytes]) -> Contents:
        with archive.unpacked(services.settings, file) as contents:
            if call.fields["replace"]:
                archive.restore_through(services.daemon.control)
            return contents

    with services.large_uploads.place(), tempfile.TemporaryFile(dir=state_dir) as file:
        await spool(call, file.write)
        return await services.files.run(partial(take, file))


async def spool(call: Call, write: Callable[[bytes], object]) -> None:
    """Pass on a body of up to half the free space, which leaves room to unpack it."""
    room, size = shutil.disk_usage(call.services.settings.state_dir).free // 2, 0
    declared = int(call.request.headers.get("content-length", 0))
    async for chunk in punctual(call.request):
        if max(declared, size := size + len(chunk)) > room:
            raise RecogndError(f"the disk has room for only {room:,} bytes", Code.TOO_LARGE)
        write(chunk)


async def _zip_reply(call: Call, write: Callable[[IO[bytes]], None]) -> StreamingResponse:
    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=call.services.settings.state_dir) as file:
            write(file)
            file.seek(0)
            yield b""
            yield from iter(partial(file.read, CHUNK), b"")

    content = chunks()
    await call.services.files.run(partial(next, content))  # so that a refusal comes first
    return StreamingResponse(content, media_type="application/zip")
