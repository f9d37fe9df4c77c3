"""The bridge's process: one thread holds the state, and the others hand it their news."""

import logging
import signal
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from recognd.bridges.mqtt.bridge import Bridge
from recognd.bridges.mqtt.broker import Broker
from recognd.bridges.mqtt.discovery import Discovery
from recognd.bridges.mqtt.pictures import Pictures
from recognd.bridges.mqtt.roster import Roster
from recognd.bridges.mqtt.topics import Topics
from recognd.client import Control, Subscriber
from recognd.settings import Settings

log = logging.getLogger(__name__)

NEWS_SECONDS = 0.2
"""The longest that the other threads' news waits. The daemon's events do not wait at all."""


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    topics = Topics(settings.mqtt, settings.device)
    options, control = settings.mqtt, Control(settings.runtime_dir)
    broker, roster = Broker(options, topics), Roster(control)
    discovery = Discovery(topics, settings.device, options.pictures) if options.discovery else None
    pictures = Pictures(control if options.pictures else None)
    bridge = Bridge(broker, topics, discovery, roster, pictures)
    news: deque[Callable[[], None]] = deque()

    def later(call: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: news.append(partial(call, *arguments))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subscriber = Subscriber(settings.runtime_dir)
    with subscriber, closing(broker), suppress(KeyboardInterrupt):
        try:
            log.info("waiting for recognd at %s", settings.runtime_dir)
            broker.start(later(bridge.start_afresh), later(bridge.found_retained))
            roster.start(later(bridge.set_people))
            while True:
                if event := subscriber.receive(NEWS_SECONDS):
                    bridge.hear(event, subscriber.present)
                while news:
                    news.popleft()()
                bridge.flush()
        finally:
            bridge.go_offline("stopping")
