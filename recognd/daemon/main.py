"""The daemon from top to bottom: claim, load, listen, then receive, recognise and publish."""

import faulthandler
import logging
import os
import signal
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import zmq

from recognd.daemon.control import ControlServer
from recognd.daemon.core import Core
from recognd.daemon.folders import check_folders, make_private
from recognd.daemon.mailbox import Mailbox
from recognd.daemon.network import Endpoint, endpoint_of
from recognd.daemon.notify import notify, still_starting
from recognd.daemon.publisher import Publisher
from recognd.daemon.requests import Requests
from recognd.daemon.sockets import sole_daemon
from recognd.engine.service import GalleryService
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError
from recognd.protocol.person import Person
from recognd.settings import Settings
from recognd.settings.file import load_settings
from recognd.system.native import release_free_memory, share_one_heap

log = logging.getLogger(__name__)

MIN_HEARTBEAT_GAP = 0.02
"""However many subscribers arrive, they cannot flood the others with heartbeats."""


def run(config: Path | None) -> None:
    """Serve until SIGTERM or SIGINT."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    faulthandler.enable()  # the watchdog's SIGABRT then logs where each thread was
    os.umask(0o077)  # for what plugins write, too
    share_one_heap()
    try:
        settings = load_settings(config)
        check_folders(settings)
        endpoint = endpoint_of(settings)
        with sole_daemon(settings):
            make_private(settings)
            _run_alone(config, settings, endpoint)
    except RecogndError as error:
        notify(STATUS=error)
        raise


def _run_alone(config: Path | None, settings: Settings, endpoint: Endpoint | None) -> None:
    def on_change(action: str, person: Person) -> None:
        mailbox.post(partial(core.gallery_changed, action, person))

    mailbox = Mailbox()
    service = GalleryService(settings, _rebuilding, on_change)
    recogniser = service.recogniser
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    with ExitStack() as stack:
        publisher = stack.enter_context(closing(Publisher(context, settings, endpoint)))
        core = Core(recogniser, publisher, mailbox)
        stack.callback(core.stop)
        del recogniser  # or a reload could never free these models
        requests = Requests(core, service, mailbox, config)
        path = settings.runtime_dir / wire.CONTROL_SOCKET
        control = ControlServer(context, path, mailbox, requests)
        stack.enter_context(control.socket)
        if settings.metrics.port is not None:
            from recognd.daemon.metrics import serve_metrics

            serve_metrics(settings)
        signal.signal(signal.SIGHUP, lambda *_: mailbox.post(partial(_reload, control, requests)))
        release_free_memory()
        _serve(core, control, mailbox)
        notify(STOPPING=1, STATUS="stopped")
    context.term()


def _serve(core: Core, control: ControlServer, mailbox: Mailbox) -> None:
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: stop_signals.append(number))
    signal.set_wakeup_fd(mailbox.writer.fileno(), warn_on_full_buffer=False)
    poller = zmq.Poller()
    for source in (mailbox.reader, control.socket, *core.publisher.sockets):
        poller.register(source, zmq.POLLIN)
    log.info("ready")
    notify(READY=1)

    last_heartbeat = next_heartbeat = next_report = time.monotonic()
    while not stop_signals:
        ready = dict(poller.poll(int(max(next_heartbeat - time.monotonic(), 0) * 1000) + 1))
        mailbox.deliver()
        core.step()
        if control.socket in ready:
            control.serve_one()
        for socket in core.publisher.sockets:
            if socket in ready and core.publisher.has_newcomer(socket):
                next_heartbeat = last_heartbeat + MIN_HEARTBEAT_GAP
        now = time.monotonic()
        if now >= next_heartbeat:
            core.heartbeat()
            last_heartbeat, next_heartbeat = now, now + wire.HEARTBEAT_SECONDS
        if now >= next_report:
            core.report_to_systemd()
            next_report = now + wire.HEARTBEAT_SECONDS / 2


def _reload(control: ControlServer, requests: Requests) -> None:
    if not control.submit(requests.reload):
        log.error("too busy to reload; try again")


def _rebuilding(done: int, total: int) -> None:
    if done in (1, total) or done % 1000 == 0:
        log.info("rebuilding templates: %d of %d photos", done, total)
    still_starting(f"rebuilding templates: {done} of {total}")
