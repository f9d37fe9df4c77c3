"""Telling systemd how the daemon is doing (sd_notify)."""

import os
import socket
from contextlib import suppress

from recognd.engine.live import Live


def notify(**fields: object) -> None:
    """Send fields such as READY=1. Outside systemd, do nothing."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    lines = (f"{key}={' '.join(str(value).splitlines())}" for key, value in fields.items())
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        target = "\0" + address[1:] if address.startswith("@") else address
        channel.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, target)


def report(live: Live) -> None:
    """Say what is going on, and feed the watchdog unless recognition has come to a halt."""
    cameras = ", ".join(f"{name} {station.state}" for name, station in live.stations.items())
    people = f"{len(live.recogniser.matcher)} enrolled, {len(live.present)} present"
    notify(STATUS=f"{cameras or 'no cameras'}; {people}")
    if not live.recogniser.stages.stuck:
        notify(WATCHDOG=1)


def still_starting(status: str) -> None:
    """Keep a long start, or a long reload, from timing out while it makes progress."""
    notify(STATUS=status, EXTEND_TIMEOUT_USEC=60_000_000)
