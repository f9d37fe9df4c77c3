"""Starting and stopping `recognd web`."""

import signal
import socket
import subprocess

from tests.bridges.web.console import Console
from tests.support import wait_for


def test_it_listens_on_loopback_and_stops_quietly(home):
    console = Console(home)
    assert console.origin == f"http://127.0.0.1:{console.port}"
    assert console.send("GET", "/").status == 200
    console.process.send_signal(signal.SIGINT)
    assert console.process.wait(10) == 0
    assert len(console.process.log.read_text().splitlines()) == 1


def test_a_port_in_use_gets_one_line(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        [line] = home.run("web", "--port", port, status=1).stderr.splitlines()
    assert f"port {port} is in use" in line


def test_a_missing_extra_gets_one_line(home):
    (home.folder / "site").mkdir(exist_ok=True)
    (home.folder / "site/sitecustomize.py").write_text("import sys; sys.modules['uvicorn'] = None")
    [line] = home.run("web", status=1).stderr.splitlines()
    assert "uvicorn" in line and "`web` extra" in line


def test_the_link_stays_out_of_the_journal(home):
    journal = home.folder / "journal"
    journal.touch()
    env = home.env | {"JOURNAL_STREAM": f"{journal.stat().st_dev}:{journal.stat().st_ino}"}
    command = [*home.command, "web", "--port", "0"]
    with journal.open("w") as output, subprocess.Popen(command, env=env, stdout=output) as process:
        try:
            text = wait_for(journal.read_text)
        finally:
            process.kill()
    assert "recognd web --link" in text and "token" not in text
