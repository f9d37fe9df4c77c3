"""A real broker on loopback, and a client that records what it hears."""

import getpass
import json
import socket
import subprocess
import uuid
from typing import NamedTuple

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support import program, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Message(NamedTuple):
    topic: str
    text: str
    retained: bool
    payload: bytes

    @property
    def json(self):
        return json.loads(self.text)


class Mosquitto:
    """`port` is for bridges, and can be guarded. Watchers come in by an open one."""

    def __init__(self, folder):
        self.folder, self.log = folder, folder / "mosquitto.log"
        self.port, self._open_port = free_port(), free_port()
        self.process = None
        self._watchers = []

    def start(self, guard="allow_anonymous true", persistence=False):
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            f"persistence {json.dumps(persistence)}",
            f"persistence_location {self.folder}/",
            "autosave_on_changes true\nautosave_interval 1",
            f"listener {self.port} 127.0.0.1\n{guard}",
            f"listener {self._open_port} 127.0.0.1\nallow_anonymous true\n",
        ]
        config = self.folder / "mosquitto.conf"
        config.write_text("\n".join(lines))
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", config], stderr=log)

        def listens():
            assert self.process.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._open_port)) == 0

        wait_for(listens)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        while self._watchers:
            self._watchers.pop().close()

    def watch(self, session=None):
        """With a `session`, the broker keeps messages for this watcher while it is away."""
        self._watchers.append(Watcher(self._open_port, session))
        return self._watchers[-1]

    def retained(self):
        watcher = self.watch()
        watcher.close()
        return {message.topic: message.text for message in watcher.heard if message.retained}

    def entities(self):
        """Return Home Assistant's retained configurations, by device name and entity name."""
        texts = (text for topic, text in self.retained().items() if topic.endswith("/config"))
        configs = map(json.loads, texts)
        return {(config["device"]["name"], config["name"]): config for config in configs}


class Watcher:
    def __init__(self, port, session):
        self.heard = []
        self._read = 0
        self.client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        self.client.on_message = lambda _client, _data, message: self.heard.append(
            Message(
                message.topic,
                message.payload.decode(errors="replace"),
                bool(message.retain),
                message.payload,
            )
        )
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", qos=1)
        self.catch_up()

    def catch_up(self):
        """Return once all that the broker had for us has arrived."""
        marker = f"marker/{uuid.uuid4()}"
        self.client.publish(marker, "x")
        self._listen(lambda: any(message.topic == marker for message in self.heard))

    def until(self, topic, text=None, **fields):
        """Return the next unread message on a topic with this text, or these JSON fields."""

        def arrived():
            while self._read < len(self.heard):
                message, self._read = self.heard[self._read], self._read + 1
                wanted = message.topic == topic and text in (None, message.text)
                if wanted and (not fields or fields.items() <= message.json.items()):
                    return message

        return self._listen(arrived)

    def on(self, part):
        return [message for message in self.heard if part in message.topic]

    def close(self):
        self.client.disconnect()

    def _listen(self, condition):
        def heard_enough():
            for _ in range(50):
                self.client.loop(0)
            return condition()

        return wait_for(heard_enough)
