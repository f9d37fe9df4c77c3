"""The servers that are measured, and their callers."""

import os
import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import onnx
import onnxruntime
from urllib3 import encode_multipart_formdata

from recognd.client import RecogndError
from recognd_onnx import SFACE
from recognd_yunet import MODEL as YUNET
from tests.bridges.web.console import Console

RESIDENTS = 10


class Server:
    """`request` turns a photo into a path, a body and headers."""

    def __init__(self, port, processes, request):
        self.port, self.processes, self.request = port, processes, request

    def ask(self, connection, photo):
        connection.request("POST", *self.request(photo))
        with connection.getresponse() as reply:
            reply.read()
            return reply.status

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask_all(self, photos, callers):
        """Return how often each status came."""
        photos = iter(photos)

        def call(_):
            with self.connect() as connection:
                return Counter(self.ask(connection, photo) for photo in photos)

        with ThreadPoolExecutor(callers) as pool:
            return sum(pool.map(call, range(callers)), Counter())

    def megabytes(self):
        """Proportional set size, so that what the processes share counts once."""
        texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.processes()]
        return sum(int(text.split("\nPss:")[1].split()[0]) for text in texts) * 1024 / 1e6

    def cpu_seconds(self):
        stats = [
            Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in self.processes()
        ]
        return sum(sum(map(int, stat.split()[11:13])) for stat in stats) / os.sysconf("SC_CLK_TCK")


def start_recognd(home, indoors):
    daemon, console = home.start(), Console(home)
    for name, files in indoors[:RESIDENTS]:
        for file in files[:5]:
            with suppress(RecogndError):  # a photo that is not good enough
                home.control.enroll(name, file, force=True)
    assert "onnx" in home.control.status()["extractors"], "SFace is not in MODELS"
    headers = {"Authorization": f"Bearer {home.run('tokens', 'new', 'bench').stdout.strip()}"}
    pids = [daemon.pid, console.process.pid]
    return Server(console.port, lambda: pids, lambda photo: ("/v1/identify", photo, headers))


def _as_floats(quantised, target):
    """DeepFace cannot run SFace's quantised file, so it gets the same weights as floats."""
    model = onnx.load(quantised)
    del model.graph.input[1:]  # the weights, which the file also lists as inputs
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.log_severity_level = 3
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert all(node.op_type != "DequantizeLinear" for node in onnx.load(target).graph.node)


@contextmanager
def deepface(python, environment, models, folder, backend):
    """Its own server, as its Docker image starts it. It only extracts, and matches nobody."""
    weights = folder / backend / ".deepface/weights"
    weights.mkdir(parents=True)
    (weights / YUNET.file).symlink_to(models / YUNET.file)
    _as_floats(models / SFACE.file, weights / "face_recognition_sface_2021dec.onnx")
    variables = {"DEEPFACE_HOME": str(folder / backend), "DEEPFACE_BACKEND_ENGINE": backend}

    def request(photo):
        fields = {"img": ("photo.jpg", photo), "model_name": "SFace", "detector_backend": "yunet"}
        body, content_type = encode_multipart_formdata(fields)
        return "/represent", body, {"Content-Type": content_type}

    def processes():
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
        return [server.pid, *children.split()]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"-m gunicorn --workers=1 --timeout=300 --bind=fd://{listener.fileno()}".split()
        server = subprocess.Popen(
            [python, *command, "deepface.api.src.app:create_app()"],
            env=environment | variables | {"HOME": str(folder)},
            pass_fds=[listener.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            yield Server(listener.getsockname()[1], processes, request)
        finally:
            server.terminate()
            server.wait()
