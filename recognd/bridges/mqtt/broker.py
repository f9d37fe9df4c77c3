"""The connection to the broker. It mends itself, and says once why it cannot."""

import logging
import re
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from recognd.bridges.mqtt import security
from recognd.bridges.mqtt.topics import Topics
from recognd.protocol.errors import RecogndError
from recognd.settings import Mqtt

try:
    from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, MQTTMessageInfo
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ModuleNotFoundError:
    raise RecogndError("this needs paho-mqtt: install recognd with its `mqtt` extra") from None

log = logging.getLogger(__name__)

KEEPALIVE = 10
LONGEST_RETRY = 10
SHORT_SESSION = 3 * LONGEST_RETRY
RIVAL_AFTER = 3
"""This many short sessions in a row suggest that another client keeps taking our id."""
HOST = re.compile(
    r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-f]*:[\da-f]*:[\da-f:.]*(%\w+)?", re.A | re.I
)


class Broker:
    def __init__(self, options: Mqtt, topics: Topics) -> None:
        if not HOST.fullmatch(options.host):  # not quoted: a URL may hold a password
            raise RecogndError("mqtt.host: give a host name or an IP address, and nothing else")
        tls = security.tls_context(options)
        port = options.port or (security.TLS_PORT if tls else security.PLAIN_PORT)
        self._topics, self._tls = topics, bool(tls)
        self._address = f"{options.host}:{port}"
        self._problem: str | None = None
        self._connected_at: float | None = None
        self._refused = False
        self._short_sessions = 0
        self._latest: MQTTMessageInfo | None = None

        self._client = client = Client(CallbackAPIVersion.VERSION2, topics.node)
        if tls:
            client.tls_set_context(tls)
        client.username_pw_set(*security.login(options))
        client.will_set(topics.status, "offline", retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY)
        client.connect_async(options.host, port, KEEPALIVE)

    def start(self, on_fresh_start: Callable[[], None], on_retained: Callable[[str], None]) -> None:
        """Connect, on a thread that also makes these calls.

        A fresh start is a new connection, or Home Assistant's birth: someone knows nothing of us.
        """

        def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
            if message.topic == self._topics.birth:
                if message.payload == b"online" and not message.retain:
                    on_fresh_start()
            elif message.retain:
                on_retained(message.topic)

        self._on_fresh_start = on_fresh_start
        client = self._client
        client.on_message, client.on_connect = on_message, self._answered
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._disconnected
        client.loop_start()

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Send now or never. At any QoS above 0, both paho and the broker would queue it."""
        if self._client.is_connected():
            self._latest = self._client.publish(topic, payload, qos=0, retain=retain)

    def close(self) -> None:
        self._client.on_disconnect = None
        if self._latest:
            with suppress(RuntimeError):  # not connected, so the will has spoken
                self._latest.wait_for_publish(1)
        self._client.disconnect()

    def _answered(
        self, client: Client, _data: object, _flags: ConnectFlags, reason: ReasonCode, _: object
    ) -> None:
        if reason.is_failure:
            self._refused = True
            unwelcome = reason in ("Not authorized", "Bad user name or password")
            hint = "; check mqtt.username and the password" if unwelcome else ""
            self._report(f"refused ({str(reason).lower()}){hint}")
            return
        self._connected_at = time.monotonic()
        if self._short_sessions < RIVAL_AFTER:
            self._problem = None
            log.info("connected to %s as %s", self._address, self._topics.node)
        if sys.platform == "linux" and isinstance(link := client.socket(), socket.socket):
            # Or the kernel would deliver old events when a cut network comes back.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, KEEPALIVE * 1000)
        client.subscribe([(topic, 0) for topic in (self._topics.birth, *self._topics.retained)])
        self._on_fresh_start()

    def _unreachable(self, *_: object) -> None:
        error = sys.exception()  # paho passes nothing, but calls this from its `except`
        if isinstance(error, ssl.SSLCertVerificationError):
            reason = error.verify_message.rstrip(".")
            self._report(f"bad certificate ({reason}); check mqtt.host and mqtt.ca_file")
        else:
            hint = "; if it has no TLS, set mqtt.tls = false" if self._tls else ""
            self._report(f"cannot connect ({getattr(error, 'strerror', None) or error}){hint}")

    def _disconnected(self, *_: object) -> None:
        since, self._connected_at = self._connected_at, None
        refused, self._refused = self._refused, False
        if since is not None:
            was_short = time.monotonic() - since < SHORT_SESSION
            self._short_sessions = self._short_sessions + 1 if was_short else 0
            if self._short_sessions < RIVAL_AFTER:
                self._report("connection lost")
            else:
                self._report(
                    "keeps dropping the connection; is another bridge using this `device`?"
                )
        elif not refused:
            wanted = "a client certificate" if self._tls else "mqtt.tls = true"
            self._report(f"no MQTT answer; check mqtt.port, and whether it needs {wanted}")

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            log.error("broker %s: %s (still trying)", self._address, problem)
