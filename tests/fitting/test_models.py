"""`recognd models`, against a server on loopback. Only the test plugin's files are ever fetched."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from recognd_onnx import SFACE
from recognd_yunet import MODEL as YUNET
from tests.support import ANN

CONTENT = bytes(range(256)) * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/forbidden":
            return self.send_error(403)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:999], "/altered": CONTENT[::-1]}.get(self.path, CONTENT))


@pytest.fixture
def server(lab):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        lab.configure('models_dir = "models"\n[recognition]\ndetector = "portraits"')
        lab.env |= {
            "TEST_SERVER": f"http://127.0.0.1:{server.server_port}",
            "TEST_SHA256": hashlib.sha256(CONTENT).hexdigest(),
            "TEST_FILES": "weights",
            "no_proxy": "127.0.0.1",
        }
        yield server
        server.shutdown()


def state(lab):
    models = map(json.loads, lab.run("models", "list", "--json").stdout.splitlines())
    return {model["plugin"]: model["state"] for model in models}["fetched"]


def test_a_fetched_model_is_calibrated_and_in_use_at_once(lab, server):
    lab.start()
    assert state(lab) == "missing"
    assert "fetched: calibrated" in lab.run("models", "fetch", "fetched").stdout
    assert "fetched" in lab.control.status()["extractors"]
    assert state(lab) == "present"
    assert "already present" in lab.run("models", "fetch", "fetched").stdout
    assert server.requests == ["/weights"]


def test_a_network_that_is_lost_or_uncalibrated_stops_the_daemon(lab, server):
    lab.run("models", "fetch", "fetched")
    lab.enroll("Ann", ANN, [1])
    daemon = lab.start()
    weights, [calibration] = lab.folder / "models/weights.bin", lab.state_dir.glob("extractors/*")
    for file, remedy in ((weights, "recognd models fetch"), (calibration, "recognd calibrate")):
        content = file.read_bytes()
        file.unlink()
        assert remedy in lab.run("reload", status=1).stderr
        assert "fetched" in lab.control.status()["extractors"]
        file.write_bytes(content)
    daemon.terminate()
    daemon.wait()
    weights.unlink()
    assert 'extractors = ["fpca", "lfa"]' in lab.run("run", status=1).stderr


@pytest.mark.parametrize("download", [SFACE, YUNET], ids=["SFace", "YuNet"])
def test_a_damaged_bundled_model_is_not_passed_over(home, download):
    (folder := home.state_dir / "models").mkdir(parents=True, mode=0o700)
    (folder / download.file).write_bytes(CONTENT)
    assert "damaged; run `recognd models fetch`" in home.run("run", status=1).stderr


def test_each_failure_is_one_line_and_leaves_nothing_behind(lab, server):
    lab.env["TEST_FILES"] = "forbidden cut altered good"
    result = lab.run("models", "fetch", "fetched", status=1)
    forbidden, cut, altered = result.stderr.splitlines()
    assert "forbidden.bin" in forbidden and "403" in forbidden
    assert "cut.bin was not fetched" in cut
    assert "SHA-256" in altered
    assert [file.name for file in (lab.folder / "models").iterdir()] == ["good.bin"]


def test_a_damaged_file_is_replaced_and_belongs_to_the_folders_owner(lab, server):
    (folder := lab.folder / "models").mkdir()
    owner = 12345 if os.geteuid() == 0 else os.geteuid()
    os.chown(folder, owner, -1)
    (folder / "weights.bin").write_bytes(CONTENT[:10])
    assert state(lab) == "damaged"
    lab.run("models", "fetch", "fetched")
    assert (folder / "weights.bin").read_bytes() == CONTENT
    assert (folder / "weights.bin").stat().st_uid == owner


def test_the_bundled_files_are_listed_and_a_mistyped_plugin_fetches_nothing(lab, server):
    assert "face_detection_yunet_2023mar.onnx is missing" in lab.run("models", "list").stdout
    assert "did you mean 'fetched'" in lab.run("models", "fetch", "fetchd", status=1).stderr
    assert not server.requests
