"""Opening a network stream with FFmpeg, and saying why that failed."""

import re
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import av

from recognd.capture.addresses import Address, LoginRefused
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze
from recognd.capture.video import Video, open_container
from recognd.settings import Camera

if TYPE_CHECKING:
    from recognd.capture.certificates import Trust

LIVE = {"fpsprobesize": "0", "tls_verify": "1"}
"""FFmpeg would hold back the first seconds to measure the frame rate, which is of no use here."""
RTSP = {
    "rtsp_flags": "prefer_tcp",  # UDP loses packets whenever decoding pauses
    "allowed_media_types": "video",
    # The least that FFmpeg allows: the camera has already said what its stream holds.
    "probesize": "32",
    "analyzeduration": "1",
}


def open_stream(address: Address, camera: Camera, doze: Doze | None, body: Any = None) -> Video:
    """`body` is the stream's bytes, if a request for them has been answered already."""
    options, trust = LIVE | (RTSP if address.is_rtsp else {}), None
    if body is None and (address.is_encrypted or address.scheme == "http"):
        from recognd.capture.certificates import Trust

        trust = Trust(address, camera.ca_file)
        known = {"ca_file": trust.file, "verifyhost": trust.name}
        options |= {key: value for key, value in known.items() if value}
    try:
        container = open_container(body or address.with_login, options)
    except av.error.HTTPUnauthorizedError:
        raise LoginRefused(address, _unsupported_login(address, trust)) from None
    except av.FFmpegError as error:  # its own text holds the password
        if trust and address.is_encrypted:
            trust.connect().close()  # FFmpeg does not tell a bad certificate from other faults
        if isinstance(error, av.error.ExitError):
            raise address.failure(f"no answer in {SECONDS_TO_ANSWER:.0f} s") from None
        raise address.failure(f"{error.strerror}; check the address, path and password") from None
    video = Video(container, str(address), camera.decoder_threads, camera.rotate, doze)
    video.paced = address.scheme in ("http", "https") and body is None  # a file or a playlist
    return video


def _unsupported_login(address: Address, trust: "Trust | None") -> str:
    """FFmpeg knows only MD5 digests, and reports any other as it does a wrong password."""
    if not address.is_rtsp:
        return ""
    request = f"DESCRIBE {address.without_login} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
    with (
        suppress(OSError),
        trust.connect() if trust else socket.create_connection(address.endpoint, 2) as connection,
    ):
        connection.sendall(request.encode())
        if digest := re.search(rb'algorithm="?(SHA-[\d-]+)', connection.recv(4096), re.IGNORECASE):
            return (
                f"it asks for {digest[1].decode()} digest authentication, which FFmpeg lacks; "
                "set the camera's RTSP digest algorithm to MD5, or use its snapshot URL"
            )
    return ""
