"""Starts a PostgreSQL and two devices on this machine, and types what their owner would."""

import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import cv2

from recognd.client import Control, NotRunning
from recognd.demo.clip import Appearance, compose
from recognd.demo.postgres import Cluster
from recognd.demo.show import ENROLLED_PHOTOS, process
from recognd.protocol.errors import RecogndError
from recognd.vision.samples import CREDIT, sample_photo

RESIDENT = 2
PATIENCE = 60.0
SETTINGS = """
state_dir = "{name}/state"
runtime_dir = "{name}/run"
device = "{name}"

[cameras.door]
source = "push"

[fleet]
url = "{url}"
password = "{password}"
"""


class _Device:
    def __init__(self, folder: Path, name: str, cluster: Cluster, stack: ExitStack) -> None:
        self._folder, self._name = folder, name
        self.control = Control(folder / name / "run")
        recognd = [sys.executable, "-m", "recognd"]
        password = self._output([*recognd, "fleet", "grant", name, "--run", cluster.admin_url()])
        settings = SETTINGS.format(name=name, url=cluster.url(name), password=password.strip())
        (folder / f"{name}.toml").write_text(settings)
        self._command = [*recognd, "--config", str(folder / f"{name}.toml")]
        for command in ("run", "fleet"):
            stack.enter_context(process([*self._command, command], folder / f"{name}-{command}"))

    def type(self, *arguments: str) -> None:
        click.echo(f"\n{self._name}$ recognd {shlex.join(arguments)}")
        click.echo(self._output([*self._command, *arguments]), nl=False)

    def wait_until(self, condition: Callable[[], object]) -> float:
        started = time.monotonic()
        while time.monotonic() - started < PATIENCE:
            with suppress(NotRunning):
                if condition():
                    return time.monotonic() - started
            time.sleep(0.05)
        logs = "".join(path.read_text() for path in self._folder.glob(f"{self._name}-*"))
        raise RecogndError(f"{self._name} did not get there: {logs}")

    def is_in_touch(self) -> bool:
        return not self.control.status()["fleet"]["problem"]

    def _output(self, command: list[str]) -> str:
        result = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, check=False
        )
        if result.returncode:
            raise RecogndError(result.stderr)
        return result.stdout or result.stderr


def run_fleet_demo() -> None:
    click.echo(f"{CREDIT}\n\nStarting PostgreSQL, and two devices with a role each: front and back")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would outlive us
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="recognd-")))
        cluster = stack.enter_context(Cluster())
        front, back = (_Device(folder, name, cluster, stack) for name in ("front", "back"))
        _write_photos(folder)
        for device in (front, back):
            device.wait_until(device.is_in_touch)

        def name_at_the_back() -> object:
            return back.control.identify(folder / "caller.png")[0]["name"]

        back.type("identify", "caller.png")
        front.type("enroll", "Ann", "ann")
        click.echo(f"({back.wait_until(name_at_the_back):.1f} s later, back knows her)")
        back.type("submit", "door", "caller.png")
        back.wait_until(lambda: list(back.control.history()))
        back.wait_until(lambda: not back.control.call("fleet_unsent")["backlog"]["visits"])
        front.type("history", "--fleet")
        front.type("fleet", "devices")
        front.type("forget", "Ann", "--yes")
        seconds = back.wait_until(lambda: not name_at_the_back())
        click.echo(f"({seconds:.1f} s later, back has forgotten her)")
        back.type("identify", "caller.png")
        front.type("history", "--fleet")


def _write_photos(folder: Path) -> None:
    (folder / "ann").mkdir()
    for photo in ENROLLED_PHOTOS:
        cv2.imwrite(str(folder / "ann" / f"{photo}.png"), sample_photo(RESIDENT, photo))
    cv2.imwrite(str(folder / "caller.png"), next(compose([Appearance(RESIDENT, 7, 0, 1)], 1)))
