"""The daemon from top to bottom: claim, load, listen, then receive, recognise and publish."""

import faulthandler
import logging
import os
import signal
import time
from concurrent.futures import wait
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import zmq

from recognd.backup import pending
from recognd.daemon.claims import Claims
from recognd.daemon.control import MAX_CLIENTS, ControlServer
from recognd.daemon.folders import check_folders, make_private
from recognd.daemon.gate import Gate
from recognd.daemon.network import Endpoint, endpoint_of
from recognd.daemon.notify import notify, report, still_starting
from recognd.daemon.publisher import Publisher
from recognd.daemon.worker import Worker
from recognd.engine.core import Engine
from recognd.engine.handlers.status import reload
from recognd.engine.live import Live
from recognd.engine.recogniser import Recogniser, Undecided
from recognd.engine.routes import Needs
from recognd.gallery.templates import require_networks
from recognd.history.keeper import Keeper
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError
from recognd.protocol.status import Reload
from recognd.recognition.stages import Stages
from recognd.settings import Settings
from recognd.settings.file import load_settings
from recognd.system.mailbox import Mailbox
from recognd.system.native import allow_all_descriptors, release_free_memory, share_one_heap

log = logging.getLogger(__name__)

MIN_HEARTBEAT_GAP = 0.02
"""However many subscribers arrive, they cannot flood the others with heartbeats."""
SECONDS_FOR_TEMPLATES = 2.0
"""How long readiness waits for them. After that, faces are `unsure` until they are loaded."""


def run(config: Path | None) -> bool:
    """Serve until SIGTERM or SIGINT. Return whether to start again, with a restored backup."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    faulthandler.enable()  # the watchdog's SIGABRT then logs where each thread was
    os.umask(0o077)  # for what plugins write, too
    share_one_heap()
    allow_all_descriptors()
    try:
        settings = load_settings(config)
        check_folders(settings)
        endpoint = endpoint_of(settings)
        with closing(Claims(settings)) as claims:
            claims.lock()
            pending.settle(settings.state_dir)
            make_private(settings)
            return _run_alone(config, settings, endpoint, claims)
    except RecogndError as error:
        notify(STATUS=error)
        raise


def _run_alone(
    config: Path | None, settings: Settings, endpoint: Endpoint | None, claims: Claims
) -> bool:
    mailbox, worker = Mailbox(), Worker()
    history = Keeper(settings.state_dir, settings.history)
    live = Live(settings.device, config, mailbox, lambda event: publisher.publish(event), history)
    engine = Engine(
        settings, _rebuilding, live, pause=partial(worker.run_next, Needs.GALLERY, Needs.STILLS)
    )
    live.on_new_day = partial(worker.submit, Needs.GALLERY, engine.apply_last_days)
    history.start()
    stand_in = _start_loading(engine, worker)
    with ExitStack() as stack:
        publisher = stack.enter_context(closing(Publisher(settings, endpoint)))
        stack.callback(history.close)  # after the last departures
        stack.callback(live.stop)
        live.adopt(stand_in)
        del stand_in  # or a reload could never free these models
        mailbox.deliver()
        control = ControlServer(publisher.context, engine, worker)
        stack.enter_context(control.socket)
        Gate(control.socket, settings.runtime_dir / wire.CONTROL_SOCKET, 0o600, MAX_CLIENTS, True)
        if settings.metrics.port is not None:
            from recognd.daemon.metrics import serve_metrics

            serve_metrics(settings)
        on_hang_up = partial(worker.submit, Needs.MODELS, partial(reload, engine, Reload()))
        signal.signal(signal.SIGHUP, lambda *_: mailbox.post(on_hang_up))
        release_free_memory()
        claims.watch()
        _serve(engine, publisher, control, mailbox, claims)
        notify(
            **(
                {"STATUS": "restoring"}
                if engine.restoring
                else {"STOPPING": 1, "STATUS": "stopped"}
            )
        )
    return engine.restoring


def _start_loading(engine: Engine, worker: Worker) -> Recogniser:
    """Load the models, begin on the templates, and return what serves until those are ready."""
    stages = Stages(engine.settings)
    require_networks(engine.gallery, stages)
    stand_in = Recogniser(
        stages, Undecided(stages, len(engine.gallery.everyone())), Undecided(stages, 0)
    )
    loading = worker.submit(Needs.MODELS, partial(engine.load, stages))
    loading.add_done_callback(lambda done: engine.live.post(done.result))  # a failure is fatal
    worker.start(engine.catch_up)
    wait([loading], SECONDS_FOR_TEMPLATES)
    return stand_in


def _rebuilding(done: int, total: int) -> None:
    if done in (1, total) or done % 1000 == 0:
        log.info("rebuilding templates: %d of %d photos", done, total)
    still_starting(f"rebuilding templates: {done} of {total}")


def _serve(
    engine: Engine, publisher: Publisher, control: ControlServer, mailbox: Mailbox, claims: Claims
) -> None:
    live, stop_signals = engine.live, list[int]()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: stop_signals.append(number))
    signal.set_wakeup_fd(mailbox.writer.fileno(), warn_on_full_buffer=False)
    poller = zmq.Poller()
    for source in (mailbox.reader, control.socket, *publisher.sockets):
        poller.register(source, zmq.POLLIN)
    log.info("ready")
    notify(READY=1)

    last_heartbeat = next_heartbeat = next_report = time.monotonic()
    while not (stop_signals or engine.restoring):
        ready = dict(poller.poll(int(max(next_heartbeat - time.monotonic(), 0) * 1000) + 1))
        mailbox.deliver()
        live.step()
        if control.socket in ready:
            claims.check()
            control.serve_one()
        for socket in publisher.sockets:
            if socket in ready and publisher.has_newcomer(socket):
                next_heartbeat = last_heartbeat + MIN_HEARTBEAT_GAP
        now = time.monotonic()
        if now >= next_heartbeat:
            live.heartbeat()
            last_heartbeat, next_heartbeat = now, now + wire.HEARTBEAT_SECONDS
        if now >= next_report:
            claims.check()
            report(live)
            next_report = now + wire.HEARTBEAT_SECONDS / 2
