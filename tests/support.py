"""Drives recognd as users do: by its commands, its settings file and its sockets."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time

import cv2
import msgpack
import pytest
import zmq

from recognd.client import Control, NotRunning
from recognd.demo.clip import write_clip
from recognd.vision.samples import sample_photo

PATIENCE = int(os.environ.get("RECOGND_TESTS_PATIENCE", 30))
ANN, BOB, CAT = 2, 6, 13  # sample people who get enrolled
STRANGER, OTHER_STRANGER = 21, 30


def wait_for(condition, seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {condition}"
        time.sleep(0.03)
    return value


def program(name):
    """Return the path of a program that a test cannot do without."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


class Home:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "recognd.toml"
        self.state_dir, self.runtime_dir = folder / "state", folder / "run"
        self.control = Control(self.runtime_dir)
        self.env = os.environ | {"PYTHONPATH": str(folder / "site")}
        self.command = [sys.executable, "-m", "recognd", "--config", str(self.config)]
        self._processes, self._listeners = [], []
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            listener.socket.close(linger=0)
        for process in self._processes:
            process.kill()
            process.wait()
            self.report(process)

    def report(self, process):
        print(process.log.read_text(errors="replace"))  # shown if the test fails

    def configure(self, toml=""):
        self.config.write_text('state_dir = "state"\nruntime_dir = "run"\n' + textwrap.dedent(toml))

    def film(self, cast, seconds, camera="door", loop=True, rate=15):
        """Compose a clip, and return the settings of a camera that plays it."""
        clip = write_clip(self.folder / f"{camera}-{time.time_ns()}.avi", cast, seconds, rate)
        return f'[cameras.{camera}]\nsource = "{clip.name}"\nloop = {json.dumps(loop)}\n'

    def photo(self, person, number):
        path = self.folder / f"{person}-{number}.png"
        cv2.imwrite(str(path), sample_photo(person, number))
        return path

    def enroll(self, name, person, photos=range(1, 6)):
        self.run("enroll", name, *(self.photo(person, number) for number in photos))

    def install_plugin(self, name, source):
        """Make a module discoverable through a real entry point, for this home's processes."""
        metadata = self.folder / "site" / f"{name}-1.0.dist-info"
        metadata.mkdir(parents=True, exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[recognd]\n{name} = {name}\n")
        (self.folder / "site" / f"{name}.py").write_text(textwrap.dedent(source))

    def run(self, *arguments, status=0, env=None, input=""):
        result = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def json(self, command, *arguments, status=0):
        output = self.run(command, "--json", *arguments, status=status).stdout
        return [json.loads(line) for line in output.splitlines()]

    def spawn(self, *arguments, env=None):
        """Start a command. Everything that it prints goes to the file `process.log`."""
        log = self.folder / f"{arguments[0]}-{len(self._processes)}.log"
        with log.open("w") as output:
            command = [*self.command, *map(str, arguments)]
            env = self.env | (env or {})
            process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
        process.log = log
        self._processes.append(process)
        return process

    def start(self, env=None):
        """Start the daemon, and return its process once it answers."""
        daemon = self.spawn("run", env=env)

        def answers():
            assert daemon.poll() is None, daemon.log.read_text()
            try:
                return self.control.status()
            except NotRunning:
                return None

        wait_for(answers)
        return daemon

    def listen(self, topic=""):
        self._listeners.append(Listener(f"ipc://{self.runtime_dir}/events.sock", topic))
        return self._listeners[-1]


class Listener:
    """A subscriber written with nothing but pyzmq and msgpack."""

    def __init__(self, address, topic):
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.set(zmq.RECONNECT_IVL, 5)
        self.socket.subscribe(topic)
        self.socket.connect(address)
        self.seen = []

    def until(self, type, seconds=PATIENCE, **fields):
        """Return the next event with a type and these fields. `seen` keeps all that were read."""
        deadline = time.monotonic() + seconds
        while self.socket.poll(max(deadline - time.monotonic(), 0) * 1000):
            topic, body = self.socket.recv_multipart()
            event = msgpack.unpackb(body) | {"topic": topic.decode()}
            self.seen.append(event)
            if type in (None, event["type"]) and fields.items() <= event.items():
                return event
        news = [event for event in self.seen if event["type"] != "heartbeat"]
        raise AssertionError(f"no {type} with {fields} among {news}")
