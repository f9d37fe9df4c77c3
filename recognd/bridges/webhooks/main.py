"""The bridge's process: it hands each of the daemon's events to every receiver."""

import logging
import signal
from contextlib import suppress

from recognd.bridges.webhooks.receiver import Receiver
from recognd.client import Gap, Heartbeat, Silence, Subscriber
from recognd.protocol.errors import RecogndError
from recognd.settings import Settings
from recognd.settings.file import suggestion

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    if not (receivers := receivers_of(settings)):
        raise RecogndError(
            "there is nobody to post to; add a [webhooks.NAME] table to the settings"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Subscriber(settings.runtime_dir) as subscriber, suppress(KeyboardInterrupt):
        for receiver in receivers:
            receiver.start()
        log.info("waiting for recognd at %s", settings.runtime_dir)
        listening = False
        for event in subscriber:
            if listening != subscriber.connected:
                listening = subscriber.connected
                state = f"running; posting to {', '.join(settings.webhooks)}"
                log.info("recognd is %s", state if listening else "silent")
            if isinstance(event, Gap):
                log.warning("events lost on %s: %d", event.topic, event.missed)
            elif not isinstance(event, Heartbeat | Silence):
                for receiver in receivers:
                    receiver.hear(event)


def receivers_of(settings: Settings) -> list[Receiver]:
    return [_receiver(name, settings) for name in settings.webhooks]


def _receiver(name: str, settings: Settings) -> Receiver:
    options = settings.webhooks[name]
    for camera in set(options.cameras) - settings.cameras.keys():
        hint = suggestion(camera, settings.cameras)
        log.warning("webhooks.%s: no camera is called %r%s", name, camera, hint)
    try:
        return Receiver(name, options)
    except RecogndError as error:
        raise RecogndError(f"webhooks.{name}: {error}") from None
