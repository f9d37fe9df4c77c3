import socket
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from recognd.demo.clip import Appearance
from tests.bridges.mqtt.mosquitto import free_port
from tests.support import ANN, wait_for


def scrape(port):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        return reply.read().decode()


def values(text):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}


def test_metrics_follow_the_status_and_name_nobody(home):
    port = free_port()
    cast = [Appearance(ANN, 1, 0.2, 2)]
    home.configure(f"[metrics]\nport = {port}\n" + home.film(cast, 4, loop=False))
    home.enroll("Ann", ANN)
    home.start()
    wait_for(lambda: home.control.status()["verdicts"].get("known"))
    wait_for(lambda: home.control.status()["cameras"]["door"]["state"] == "offline")

    text, status = scrape(port), home.control.status()
    metrics, door, detector = values(text), status["cameras"]["door"], status["detector"]
    assert metrics["recognd_up",] == metrics["recognd_people",] == 1
    assert metrics["recognd_frames_total", "door"] == door["frames"] > 0
    assert metrics["recognd_frames_dropped_total", "door"] == door["dropped"]
    assert metrics["recognd_camera_state", "door", "offline"] == 1
    assert metrics["recognd_camera_state", "door", "online"] == 0
    assert metrics["recognd_visits_total", "known"] == status["verdicts"]["known"]
    assert metrics["recognd_plugin_seconds_total", "detector", detector] > 0
    assert metrics["recognd_plugin_faults_total", "detector", detector] == 0
    for extractor in status["extractors"]:
        assert metrics["recognd_plugin_calls_total", *sorted(["extractor", extractor])] > 0
    assert metrics["recognd_faces_usable_total", "door"] == door["usable"] > 0
    [ann] = home.control.people()
    assert "Ann" not in text
    assert ann["person"] not in text
    with socket.socket() as probe:  # this would fail if the daemon had taken every address
        probe.bind(("127.0.0.2", port))


def test_a_taken_port_gets_one_line(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        home.configure(f"[metrics]\nport = {port}")
        error = home.run("run", status=1).stderr.splitlines()[-1]
    assert error == f"recognd: cannot serve metrics at 127.0.0.1:{port}: Address already in use"


def test_a_missing_extra_is_named(home):
    site = home.folder / "site"
    site.mkdir()
    for module in ("prometheus_client", "paho"):
        (site / f"{module}.py").write_text("raise ModuleNotFoundError")
    home.configure(f"[metrics]\nport = {free_port()}\n[mqtt]\nport = {free_port()}")
    assert "`metrics` extra" in home.run("run", status=1).stderr
    assert "`mqtt` extra" in home.run("mqtt", status=1).stderr


def test_skipped_faces_are_counted_by_reason(home):
    port, clip = free_port(), home.film([Appearance(ANN, 1, 0, 2, blur=2)], 2)
    home.configure(f"[metrics]\nport = {port}\n[plugins.haar]\nmin_confidence = 1.0\n{clip}")
    home.start()
    key = "recognd_faces_skipped_total", "door", "not clearly a face"
    wait_for(lambda: values(scrape(port)).get(key))
    assert values(scrape(port))["recognd_faces_usable_total", "door"] == 0
