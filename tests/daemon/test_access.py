"""The kernel's own verdict on real accounts, with folders as the unit has systemd make them."""

import os
import subprocess
import sys

import pytest

from tests.support import ANN

SERVICE, MEMBER, OUTSIDER, EVENTS_GROUP = range(61001, 61005)

# It changes account after its imports, since this Python may be in a folder closed to others.
TRY_EVERYTHING = """
import os, socket, sys
from recognd.client import Control, RecogndError, Subscriber

account, *groups = map(int, sys.argv[1:])
os.setgroups(groups), os.setgid(account), os.setuid(account)

def bare(name):
    with socket.socket(socket.AF_UNIX) as unix:
        unix.connect(f"run/{name}")

attempts = {
    "subscribe": lambda: Subscriber("run").receive(20).boot,
    "events.sock": lambda: bare("events.sock"),
    "control.sock": lambda: bare("control.sock"),
    "people": lambda: Control("run").people(),
    "picture": lambda: Control("run").photo(1),
    "forget": lambda: Control("run").forget("Ann"),
    "gallery": lambda: open("state/gallery.db"),
    "lock": lambda: open("run/sockets.lock"),
    "plant": lambda: open("run/planted", "w"),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except (PermissionError, RecogndError) as error:
        assert "permission" in str(error).lower(), error
"""


@pytest.fixture
def installed(home):
    if os.geteuid() != 0:
        pytest.skip("only root can take on other accounts")
    home.folder.chmod(0o755)
    for folder, mode in ((home.state_dir, 0o700), (home.runtime_dir, 0o2750)):
        folder.mkdir()
        os.chown(folder, SERVICE, EVENTS_GROUP)
        folder.chmod(mode)  # set-group-id stands in for the unit's Group=
    return home


def allowed(home, *account):
    command = [sys.executable, "-c", TRY_EVERYTHING, *map(str, account)]
    return subprocess.check_output(command, cwd=home.folder, text=True).split()


def test_the_events_group_can_subscribe_and_others_can_do_nothing(installed):
    installed.enroll("Ann", ANN, [1])
    installed.start()
    assert allowed(installed, MEMBER, EVENTS_GROUP) == ["subscribe", "events.sock"]
    assert allowed(installed, OUTSIDER) == []
    for folder in (installed.state_dir, installed.runtime_dir):
        folder.chmod(0o755)  # the files protect themselves, too
    assert allowed(installed, MEMBER, EVENTS_GROUP) == ["subscribe", "events.sock"]
    assert allowed(installed, OUTSIDER) == []
    assert len(allowed(installed, 0)) == 9


def test_what_root_writes_belongs_to_the_service(installed):
    installed.enroll("Ann", ANN, [1])
    installed.run("keys")
    written = list(installed.state_dir.rglob("*"))
    assert {"gallery.db", "server.key"} <= {path.name for path in written}
    assert {(path.stat().st_uid, path.stat().st_mode & 0o077) for path in written} == {(SERVICE, 0)}


def test_doctor_finds_a_gallery_that_root_copied_in(installed):
    installed.enroll("Ann", ANN, [1])
    os.chown(installed.state_dir / "gallery.db", 0, 0)
    assert "sudo chown" in installed.run("doctor", status=1).stdout


def test_state_is_private_whatever_the_umask_and_the_past(home):
    home.enroll("Ann", ANN, [1])
    (home.state_dir / "gallery.db").chmod(0o644)
    home.state_dir.chmod(0o777)
    previous = os.umask(0)
    try:
        daemon = home.start()
    finally:
        os.umask(previous)
    assert "gallery.db was open to other accounts" in daemon.log.read_text()
    assert not home.state_dir.stat().st_mode & 0o002
    paths = [*home.state_dir.iterdir(), home.runtime_dir, *home.runtime_dir.iterdir()]
    shared = {path.name: mode for path in paths if (mode := path.stat().st_mode & 0o077)}
    assert shared == {"events.sock": 0o060}
