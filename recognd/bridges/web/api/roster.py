"""A roster and its photos as a form. They pass through one file that has no name."""

import os
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO

import msgspec
from msgspec.structs import replace
from python_multipart.multipart import MultipartParser, parse_options_header

from recognd.bridges.web.api.files import spool
from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.bodies import MAX_UPLOAD_BYTES, is_form
from recognd.client import Code, Control, RecogndError
from recognd.protocol.roster import MAX_ROWS, Plan, Roster, RosterRow
from recognd.roster import applying, reading


class Options(msgspec.Struct):
    dry_run: bool = False
    remove_missing: bool = False
    force: bool = False
    confirmed: bool = False


@dataclass
class Part:
    file: IO[bytes]
    start: int
    size: int = 0
    headers: bytes = b""

    @property
    def name(self) -> str:
        for line in self.headers.splitlines():
            if filename := parse_options_header(line)[1].get(b"filename"):
                return filename.decode(errors="replace")
        return ""

    def sample(self) -> bytes:
        return applying.sample_of(self.file.fileno(), self.start, self.size)

    def source(self) -> bytes:
        if self.size > MAX_UPLOAD_BYTES:
            raise RecogndError(f"it is larger than {MAX_UPLOAD_BYTES // 10**6} MB", Code.TOO_LARGE)
        return os.pread(self.file.fileno(), self.size, self.start)


async def match(call: Call) -> Plan:
    """The body is the list, or a form whose first file is, and whose others are photos."""
    services = call.services
    with (
        services.large_uploads.place(),
        tempfile.TemporaryFile(dir=services.settings.state_dir) as file,
    ):
        parts = [] if is_form(call.request) else [Part(file, 0)]
        ended = [True] * len(parts)

        def begin() -> None:
            if len(parts) > MAX_ROWS:
                raise RecogndError(f"a form may have at most {MAX_ROWS:,} files", Code.TOO_LARGE)
            parts.append(Part(file, file.tell()))

        def header(data: bytes, start: int, end: int) -> None:
            parts[-1].headers = (parts[-1].headers + data[start:end])[:2000]

        def content(data: bytes, start: int = 0, end: int | None = None) -> None:
            parts[-1].size += file.write(data[start:end])

        try:
            if parts:
                await spool(call, content)
            else:
                boundary = parse_options_header(call.request.headers["content-type"])[1][
                    b"boundary"
                ]
                ends = partial(header, b"\n", 0, 1)
                parser = MultipartParser(
                    boundary,
                    {
                        "on_part_begin": begin,
                        "on_header_value": header,
                        "on_header_end": ends,
                        "on_part_data": content,
                        "on_end": partial(ended.append, True),
                    },
                )
                await spool(call, parser.write)
        except (KeyError, ValueError) as error:
            raise RecogndError(f"bad form: {error}", Code.BAD_REQUEST) from None
        if not (parts and ended):
            raise RecogndError("bad form: it is empty or cut short", Code.BAD_REQUEST)
        file.flush()
        return await services.files.run(
            partial(_match, services.daemon.control, parts, Options(**call.fields))
        )


def _match(control: Control, parts: list[Part], options: Options) -> Plan:
    sheet, photos = (
        reading.read_roster(parts[0].source()),
        [each for each in parts[1:] if each.name],
    )
    by_id = applying.by_id((PurePosixPath(each.name), each) for each in photos)
    by_name = {each.name: each for each in photos}

    def find(row: RosterRow, photo: str) -> list[applying.PhotoFile]:
        if not photo:
            return by_id.get(row.external_id, [])
        path = photo.replace("\\", "/")
        if not (part := by_name.get(path) or by_name.get(path.rpartition("/")[2])):
            raise RecogndError(f"the photo {photo} was not sent")
        return [part]

    wanted = Roster([], options.remove_missing, bool(photos), options.force)
    request, plan = applying.prepare(control, sheet, find, wanted)
    if options.dry_run:
        return plan
    if plan.problems:
        problem = f"row {plan.problems[0].row}: {plan.problems[0].error}"
        raise RecogndError(problem, problems=msgspec.to_builtins(plan.problems))
    if plan.drastic and not options.confirmed:
        raise RecogndError("that would remove many people; if it is meant, use confirmed=true")
    return applying.apply(control, replace(request, confirmed=plan.drastic))
