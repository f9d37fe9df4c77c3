"""Opening a network stream with FFmpeg, and saying why that failed."""

import errno
import re
import socket
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import av

from recognd.capture.addresses import Address, LoginRefused
from recognd.capture.correction import Correction
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze
from recognd.capture.video import Video, open_container
from recognd.settings import Camera

if TYPE_CHECKING:
    from recognd.capture.certificates import Trust

NOT_THE_TRANSPORT = (
    av.error.HTTPUnauthorizedError,
    av.error.HTTPNotFoundError,
    av.error.ConnectionRefusedError,
)
"""Any other failure may be a camera's way to refuse TCP: few of them answer 461, as they should."""
PIN_REFUSED = (
    "its certificate is the one in ca_file, but FFmpeg, which reads this address, takes none that "
    "is expired, weak or without a name. Give the camera a new one, with a name and a key of 2048 "
    "bits; or use its snapshot, MJPEG or HLS address over https://, where this one will do"
)


def open_stream(
    address: Address,
    probing: dict[str, str],
    camera: Camera,
    doze: Doze | None,
    body: Any = None,
    demuxer: str | None = None,
) -> Video:
    """`body` is the stream's bytes, if a request for them has been answered already."""
    options, trust = probing | {"tls_verify": "1"}, None
    if body is None and (address.is_encrypted or address.scheme == "http"):
        from recognd.capture.certificates import Trust

        trust = Trust(address, camera.ca_file)
        known = {"ca_file": trust.file, "verifyhost": trust.pinned_name()}
        options |= {key: value for key, value in known.items() if value}
    deadline = time.monotonic() + SECONDS_TO_ANSWER  # RTSP reports a timeout as invalid data
    try:
        if address.is_rtsp:
            container = _open_rtsp(address, options, deadline)
        else:
            container = open_container(body or address.with_login, options, format=demuxer)
    except av.error.HTTPUnauthorizedError:
        raise LoginRefused(address, _unsupported_login(address, trust)) from None
    except av.FFmpegError as error:  # its own text holds the password
        if trust and address.is_encrypted:
            trust.connect().close()  # FFmpeg does not tell a bad certificate from other faults
            if trust.fingerprint and error.errno == errno.EIO:
                raise address.failure(PIN_REFUSED) from None
        if time.monotonic() >= deadline:
            raise address.failure(f"no answer in {SECONDS_TO_ANSWER:.0f} s") from None
        raise address.failure(f"{error.strerror}; check the address and path") from None
    video = Video(container, str(address), camera.decoder_threads, Correction.of(camera), doze)
    video.paced = address.scheme in ("http", "https") and body is None  # a file
    return video


def _open_rtsp(address: Address, options: dict[str, str], deadline: float) -> Any:
    """Ask for TCP first, since UDP loses packets whenever decoding pauses."""
    options = options | {"allowed_media_types": "video"}
    try:
        return open_container(address.with_login, options | {"rtsp_transport": "tcp"})
    except av.FFmpegError as error:
        is_silent = time.monotonic() >= deadline
        if is_silent or address.is_encrypted or isinstance(error, NOT_THE_TRANSPORT):
            raise
    return open_container(address.with_login, options | {"rtsp_transport": "udp+udp_multicast"})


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
