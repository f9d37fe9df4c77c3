"""Trimming what a client sends, since libzmq holds every frame of a message before it shows one.

The framing is ZMTP 3 (rfc.zeromq.org/spec/37).
"""

GREETING_BYTES = 64
VERSION_AT, VERSION = 10, 3
MORE, LONG, COMMAND = 1, 2, 4
MAX_ROUTING_FRAMES = 3
MAX_ROUTING_BYTES = 255


class Trimmer:
    """A message loses its surplus frames, and then its content."""

    def __init__(self, largest_frame: int, signature: bytes) -> None:
        """A `signature` becomes the first frame of each message."""
        self._largest_frame = largest_frame
        self._signature = signature and bytes([MORE, len(signature)]) + signature
        self._greeting = self._half_header = b""
        self._left = GREETING_BYTES
        """Of the greeting, or of the present frame."""
        self._routing, self._spoiled, self._dropping = 0, False, False

    def __call__(self, chunk: bytes) -> bytes:
        """Return what to pass on, or raise `ConnectionError` to hang up."""
        if len(self._greeting) <= VERSION_AT:  # the two ends take turns over it
            self._greeting += chunk[:GREETING_BYTES]
            if len(self._greeting) > VERSION_AT and self._greeting[VERSION_AT] < VERSION:
                raise ConnectionError("an older ZMTP")
        rest, self._half_header = memoryview(self._half_header + chunk), b""
        kept: list[bytes | memoryview] = []
        while rest:
            if self._left:
                part = rest[: self._left]
                self._left -= len(part)
                kept.append(b"" if self._dropping else part)
            elif len(part := rest[: (needed := 9 if rest[0] & LONG else 2)]) == needed:
                kept.append(self._begin_frame(bytes(part)))
            else:
                self._half_header = bytes(part)
            rest = rest[len(part) :]
        return b"".join(kept)

    def _begin_frame(self, header: bytes) -> bytes:
        flags, self._left = header[0], int.from_bytes(header[1:])
        if self._left > self._largest_frame:
            raise ConnectionError("an outsized frame")
        if flags & COMMAND:
            # Inside a message, one could end it, and so begin another that has no signature.
            self._dropping = bool(self._routing or flags & MORE)
            return b"" if self._dropping else header
        signature = b"" if self._routing else self._signature
        if flags & MORE:
            self._routing += 1
            self._spoiled |= self._routing > MAX_ROUTING_FRAMES or self._left > MAX_ROUTING_BYTES
            self._dropping = self._spoiled
            return signature + (b"" if self._dropping else header)
        self._routing, self._spoiled, self._dropping = 0, False, self._spoiled
        return signature + (bytes(2) if self._dropping else header)
