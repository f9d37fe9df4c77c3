"""docs/events.md against a real daemon, and the two subscribers that were written from it."""

import json
import shutil
import signal
import subprocess
import time

import pytest

from tests.docs import reader
from tests.docs.blocks import ROOT, blocks_in
from tests.support import ANN, program, wait_for

PAGE = ROOT / "docs/events.md"


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else type(value)


def test_the_daemon_sends_exactly_what_the_page_shows(home):
    shown = [json.loads(block.code) for block in blocks_in(PAGE) if block.kind == "json"]
    home.enroll("Ann", ANN)
    daemon = home.start()
    listener = home.listen()
    listener.until("heartbeat")
    home.configure(home.film(reader.ANN_AT_THE_DOOR, seconds=2))
    home.control.reload()
    sent = [listener.until("camera"), listener.until("identity", name="Ann")]
    sent.append(listener.until("heartbeat"))
    home.control.rename("Ann", "Anne")
    sent.append(listener.until("gallery", action="renamed"))
    daemon.terminate()
    sent.append(listener.until("departure", name="Anne"))

    assert {event["type"]: shape(event) for event in sent} == {
        event["type"]: shape(event) | {"topic": str} for event in shown
    }
    for event in sent:
        assert event["topic"].startswith(f"{event['type']}/")
        assert f"| `{event['topic'].replace('door', 'CAMERA')}` |" in PAGE.read_text()
        assert abs(event["time"] - time.time()) < 120
    for topic in {event["topic"] for event in listener.seen} - {"heartbeat/"}:
        counted = [event["seq"] for event in listener.seen if event["topic"] == topic]
        assert counted == list(range(1, len(counted) + 1))


def test_the_node_subscriber_follows_a_visit_a_crash_and_a_restart(home):
    node, folder = program("node"), home.folder / "node"
    shutil.copytree(ROOT / "examples/node", folder, ignore=shutil.ignore_patterns("node_modules"))
    install = [program("npm"), "install", "--prefer-offline", "--no-audit", "--fetch-retries=0"]
    if subprocess.run(install, cwd=folder).returncode:
        pytest.skip("npm could not install the example's packages")
    daemon = reader.start_with_ann_at_the_door(home)

    with reader.running(home, node, folder / "subscriber.js", home.runtime_dir) as subscriber:
        wait_for(lambda: reader.has_printed(subscriber, "present: Ann at door\n"))
        daemon.send_signal(signal.SIGKILL)
        wait_for(lambda: reader.has_printed(subscriber, "recognd is silent\n"))
        home.configure()
        daemon = home.start()
        wait_for(lambda: reader.has_printed(subscriber, "present: nobody\n"))
        home.configure(home.film(reader.ANN_AT_THE_DOOR, seconds=2))
        home.control.reload()
        wait_for(lambda: reader.has_printed(subscriber, "arrived: Ann at door\n"))
        daemon.terminate()
        wait_for(lambda: reader.has_printed(subscriber, "left: Ann at door\n"))
        assert "missed" not in subscriber.output.read_text()


def test_the_shell_subscriber_greets_and_keeps_a_name_as_text(home):
    program("jq")
    name = 'José "O\'Brien" $HOME \\n 100%s *'
    reader.start_with_ann_at_the_door(home)
    with reader.running(home, ROOT / "examples/greet.sh") as greeter:
        greeting = f"Welcome home, {name}\n"
        reader.announce_until(home, lambda: reader.has_printed(greeter, greeting), alias=name)
