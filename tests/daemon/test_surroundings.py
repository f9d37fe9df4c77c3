"""Files that vanish, crowds of clients, and settings that break under a running daemon."""

import resource
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import msgpack
import pytest
import zmq

from recognd.daemon.publisher import MAX_SUBSCRIBERS
from tests.docs.reader import start_with_ann_at_the_door
from tests.gallery.helpers import present
from tests.support import PATIENCE, wait_for


def replace(path):
    shutil.copy(path, copy := path.with_name("copy"))
    copy.replace(path)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("state", shutil.rmtree),
        ("run", shutil.rmtree),
        ("state/gallery.db", Path.unlink),
        ("state/gallery.db", replace),
        ("run/control.sock", Path.unlink),
    ],
)
def test_losing_a_file_is_a_clean_exit_that_names_it(home, name, harm):
    daemon = home.start()
    harm(home.folder / name)
    assert daemon.wait(PATIENCE) == 1
    last_line = daemon.log.read_text().splitlines()[-1]
    assert str(home.folder / name) in last_line and "was removed or replaced" in last_line


def test_forget_ends_the_name_though_the_lock_was_removed(home):
    daemon = start_with_ann_at_the_door(home)
    (home.state_dir / "gallery.lock").unlink()
    home.run("forget", "--yes", "Ann")
    wait_for(lambda: present(home) == [None])
    wait_for(lambda: "locked again" in daemon.log.read_text())


def test_a_gallery_that_is_overwritten_in_place_is_loaded_again(home):
    home.run("people")
    empty = (home.state_dir / "gallery.db").read_bytes()
    start_with_ann_at_the_door(home)
    (home.state_dir / "gallery.db").write_bytes(empty)
    wait_for(lambda: present(home) == [None])


def test_surplus_subscribers_are_left_out_and_harm_nobody(home):
    daemon = home.start()
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    early = home.listen()
    early.until("heartbeat")
    with ExitStack() as crowd:
        for _ in range(1100):
            client = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
            if client.connect_ex(str(home.runtime_dir / "events.sock")) == 0:
                crowd.enter_context(client)
            else:
                client.close()
                early.socket.poll(1)  # its queue is full: give the daemon a moment
        wait_for(lambda: f"has {MAX_SUBSCRIBERS} clients" in daemon.log.read_text())
        home.control.reload()
        early.until("heartbeat", seq=early.seen[-1]["seq"] + 2)
    assert home.listen().until("heartbeat")


def test_a_message_of_many_large_frames_costs_the_memory_of_few(home):
    def peak_megabytes():
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    daemon = home.start()
    before = peak_megabytes()
    with zmq.Context.instance().socket(zmq.REQ) as client:
        client.connect(f"ipc://{home.runtime_dir}/control.sock")
        client.send_multipart([bytes(4 << 20)] * 100, copy=False)
        assert client.poll(PATIENCE * 1000)
        assert msgpack.unpackb(client.recv())["code"] == "bad_request"
    assert peak_megabytes() < before + 50


@pytest.mark.parametrize("mistake", ["[cameras", "colour = 1"])
def test_status_and_watch_work_while_the_settings_are_broken(home, mistake):
    daemon = home.start()
    home.configure(mistake)
    assert home.json("status")[0]["pid"] == daemon.pid
    watch = home.spawn("watch")
    wait_for(lambda: "watching" in watch.log.read_text())


def test_a_plugin_installed_meanwhile_gets_a_hint_to_restart(home):
    home.start()
    home.install_plugin("late", "import only_on_a_path_that_is_read_at_the_start")
    for command in ("status", "reload", "status"):
        [line] = (line for line in home.run(command).stdout.splitlines() if "late " in line)
        assert "restart the daemon" in line


def test_status_survives_a_folder_whose_name_is_not_utf_8(home):
    (folder := home.folder / "caf\udce9").mkdir()
    home.configure("[cameras.door]\nsource = 'absent.avi'")
    settings = home.config.read_text().replace('"run"', f'"{home.runtime_dir}"')
    (folder / "recognd.toml").write_text(settings)
    home.command[-1] = str(folder / "recognd.toml")
    home.start()
    assert "absent.avi" in wait_for(lambda: home.control.status()["cameras"]["door"]["problem"])
