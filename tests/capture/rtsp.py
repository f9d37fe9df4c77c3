"""A real RTSP server on loopback, fed with a clip."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from tests.support import program, wait_for

UDP = socket.SOCK_DGRAM
PUBLISH = [{"action": "publish"}]
READ = [{"action": "read"}]
ENCODING = "-c:v libx264 -preset ultrafast -tune zerolatency -g 5"


def _rtp_port():
    """An even UDP port that is free, as is the next."""
    while True:
        with suppress(OSError), socket.socket(type=UDP) as rtp, socket.socket(type=UDP) as rtcp:
            rtp.bind(("127.0.0.1", 0))
            if (port := rtp.getsockname()[1]) % 2 == 0:
                rtcp.bind(("127.0.0.1", port + 1))
                return port


@contextmanager
def rtsp_server(folder, clip, logins=None, certificate=None, encoding=ENCODING):
    """Yield the server's process, whose `address` is HOST:PORT/PATH. `logins` are the readers'."""
    mediamtx, ffmpeg = program("mediamtx"), program("ffmpeg")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    readers = [{"user": u, "pass": p, "permissions": READ} for u, p in (logins or {}).items()]
    anyone = {"user": "any", "permissions": PUBLISH + ([] if logins else READ)}
    rtp = _rtp_port()
    settings = {
        "rtspAddress": host,
        "rtspTransports": ["tcp", "udp"],
        "rtpAddress": f"127.0.0.1:{rtp}",
        "rtcpAddress": f"127.0.0.1:{rtp + 1}",
        "readTimeout": "60s",
        "writeTimeout": "60s",
        "authInternalUsers": [anyone, *readers],
        "paths": {"door": {}},
    } | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    if certificate:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            secure = f"127.0.0.1:{probe.getsockname()[1]}"
        srtp = _rtp_port()
        settings |= {
            "rtspEncryption": "optional",
            "rtspsAddress": secure,
            "srtpAddress": f"127.0.0.1:{srtp}",
            "srtcpAddress": f"127.0.0.1:{srtp + 1}",
            "rtspServerCert": str(certificate),
            "rtspServerKey": str(certificate.with_suffix(".key")),
        }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    log = folder / "mediamtx.log"
    with ExitStack() as stack:

        def start(*command):
            output = stack.enter_context(log.open("a"))
            process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        stack.callback(lambda: print(log.read_text()))  # shown if the test fails
        server = start(mediamtx, "mediamtx.yml")
        wait_for(lambda: "[RTSP]" in log.read_text())
        server.address = f"{host}/door"
        server.secure_address = certificate and f"{secure}/door"
        start(
            *(ffmpeg, "-v", "error", "-re", "-stream_loop", "-1", "-i", clip),
            *encoding.split(),
            *("-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://{server.address}"),
        )
        wait_for(lambda: "is publishing" in log.read_text())
        yield server
