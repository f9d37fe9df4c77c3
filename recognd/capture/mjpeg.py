"""MJPEG over HTTP. Cameras get its boundaries and headers wrong, so only the JPEGs are read."""

import re
from collections.abc import Iterable, Iterator

START_OF_JPEG = b"\xff\xd8\xff"
MARKER = re.compile(rb"\xff(?:\xd8|(?P<end>\xd9)|[\xc0-\xcf\xda-\xfe](?P<length>..))", re.DOTALL)
"""A picture's start, its end, or a segment (ITU-T T.81, annex B). Coded data holds none of them."""
PART = b"--part\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


def jpegs_in(chunks: Iterable[bytes], max_bytes: int) -> Iterator[bytes]:
    """Yield each JPEG as soon as it is complete, whatever lies between them."""
    data, scanned = bytearray(), 0
    for chunk in chunks:
        data += chunk
        while True:
            if not scanned:
                if (start := data.find(START_OF_JPEG)) < 0:
                    del data[:-2]
                    break
                del data[:start]
                scanned = 2
            if not (marker := MARKER.search(data, scanned)):
                scanned = max(scanned, len(data) - 3)
                break
            if marker["length"]:  # skipped whole, since it may hold a thumbnail's markers
                scanned = marker.start("length") + int.from_bytes(marker["length"])
            else:  # some cameras leave out the end, and go on to the next start
                end, scanned = marker.end() if marker["end"] else marker.start(), 0
                yield bytes(data[:end])
                del data[:end]
        if len(data) > max_bytes:
            return


class Multipart:
    """JPEGs as a faultless stream for FFmpeg. With their lengths given, it holds none back."""

    def __init__(self, jpegs: Iterable[bytes]) -> None:
        self._parts = (PART % (len(jpeg), jpeg) for jpeg in jpegs)
        self._unread = memoryview(b"")

    def read(self, size: int) -> bytes:
        part = self._unread or memoryview(next(self._parts, b""))
        self._unread = part[size:]
        return bytes(part[:size])
