"""Starting, refusing to start, and what systemd is told."""

import signal
import socket

import pytest

from tests.support import PATIENCE, wait_for

NO_CAMERA = '[cameras.door]\nsource = "absent.avi"\n'


class Manager:
    """systemd's end of sd_notify."""

    def __init__(self, channel):
        self.channel, self.env = channel, {"NOTIFY_SOCKET": channel.getsockname()}

    def until(self, start):
        def hear():
            lines = self.channel.recv(4096).decode().splitlines()
            return next((line for line in lines if line.startswith(start)), None)

        return wait_for(hear)


@pytest.fixture
def manager(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(str(home.folder / "notify"))
        channel.settimeout(PATIENCE)
        yield Manager(channel)


def test_ready_status_watchdog_and_stopping(home, manager):
    home.configure(NO_CAMERA)
    daemon = home.spawn("run", env=manager.env)
    manager.until("READY=1")
    assert home.control.people() == []  # ready means that it answers
    manager.until("STATUS=door offline; 0 enrolled")
    manager.until("WATCHDOG=1")  # a missing camera is no reason to restart
    daemon.terminate()
    manager.until("STOPPING=1")
    assert daemon.wait(PATIENCE) == 0


def test_a_refusal_becomes_the_status_line(home, manager):
    home.configure("devise = 'hall'")
    home.run("run", status=1, env=manager.env)
    assert "did you mean 'device'" in manager.until("STATUS=")


def test_a_reload_applies_good_settings_and_keeps_the_old_on_bad(home):
    daemon = home.start()
    home.configure(NO_CAMERA)
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: home.control.status()["cameras"])
    for bad, message in [
        ("[recognition]\ndetector = 'har'", "did you mean 'haar'"),
        ("device = 'renamed'", "needs a restart"),
        ("[cameras", "not valid TOML"),
    ]:
        home.configure(bad)
        assert message in home.run("reload", status=1).stderr
        assert list(home.control.status()["cameras"]) == ["door"]


def test_a_second_daemon_refuses_and_leaves_the_first_alone(home):
    daemon = home.start()

    def refuses(state, run):
        home.config.write_text(f'state_dir = "{state}"\nruntime_dir = "{run}"')
        assert "already running" in home.run("run", status=1).stderr
        assert home.control.status()["pid"] == daemon.pid
        assert home.listen().until("heartbeat")["boot"] == home.control.status()["boot"]

    refuses("state", "run")
    refuses("state", "other")
    refuses("other", "run")
    (home.runtime_dir / "sockets.lock").unlink()
    refuses("other", "run")


def test_it_starts_again_after_being_killed(home):
    daemon = home.start()
    daemon.kill()
    daemon.wait()
    assert home.start().pid == home.control.status()["pid"]


@pytest.mark.parametrize(
    ("settings", "file", "message"),
    [
        ("[recognition]\nextractors = ['lfa', 'fcpa']", None, "did you mean 'fpca'"),
        ("[plugins.onnx]\nmodle = 'x'", None, "plugins.onnx.modle: unknown key"),
        ("[plugins.onnx]\nmodel = 'absent.onnx'", None, "absent.onnx"),
        (NO_CAMERA + "password_credential = 'absent'", None, "cannot read the credential"),
        ("", "state", "state is not a folder"),
        ("", "run/control.sock", "is in the way"),
        ("", "state/gallery.db", "gallery.db is damaged"),
    ],
)
def test_config_check_refuses_what_run_refuses(home, settings, file, message):
    home.configure(settings)
    if file:
        (home.folder / file).parent.mkdir(exist_ok=True)
        (home.folder / file).write_text("somebody's notes " * 100)
    for command in (["config", "check"], ["run"]):
        assert message in home.run(*command, status=1).stderr.splitlines()[-1]
    assert not file or (home.folder / file).read_text() == "somebody's notes " * 100


def test_config_check_writes_nothing_and_shows_no_password(home):
    home.configure('[cameras.door]\nsource = "rtsp://admin:hunter2@127.0.0.1:1/live?key=hunter2"')
    result = home.run("config", "check")
    assert "door (rtsp://127.0.0.1:1)" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr
    assert list(home.folder.iterdir()) == [home.config]
