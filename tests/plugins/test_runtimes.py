"""Where networks run, and preparing them for it."""

import os
import subprocess
import sys

import numpy as np
import pytest

from recognd.conformance.runtime import _batch, _model
from recognd.plugin import Network
from recognd.plugin.testing import PluginFault, check_plugin
from recognd_onnxruntime import Onnxruntime

WARPED = """
    import os, pathlib
    from recognd.plugin import Session, hookimpl
    from recognd_onnxruntime import Onnxruntime

    class Bent(Session):
        def __init__(self, session, gain):
            self.session, self.gain, self.input_shape = session, gain, session.input_shape

        def __call__(self, batch):
            pathlib.Path(__file__).with_name("ran").touch()
            return [output * self.gain for output in self.session(batch)]

    class Warped(Onnxruntime):
        name = "warped"

        def devices(self):
            return ["true", "false"]

        def load(self, model, device, any_size):
            return Bent(super().load(model, "cpu", any_size), 1 if device == "true" else -1)

    @hookimpl
    def recognd_runtimes():
        return [Warped]
"""
NETWORKED = """
    import numpy as np
    from onnx import TensorProto, helper
    from recognd.plugin import Extractor, Network, hookimpl

    class Thumbnail(Extractor):
        name = "thumbnail"

        def __init__(self, context):
            pool = helper.make_node("MaxPool", ["x"], ["y"], kernel_shape=[8, 8], strides=[8, 8])
            x, y = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in "xy")
            graph, opsets = helper.make_graph([pool], "pool", x, y), [helper.make_opsetid("", 13)]
            model = helper.make_model(graph, opset_imports=opsets, ir_version=7)
            self.network = Network(model.SerializeToString())

        def extract(self, faces):
            [peaks] = self.network(np.float32(faces[:, None, 24:104, 24:88, 1]))
            return peaks.reshape(len(faces), -1) - 100

    @hookimpl
    def recognd_extractors():
        return [Thumbnail]
"""


def choose(home, runtime, device, rest=""):
    home.configure(f'{rest}\n[inference]\nruntime = "{runtime}"\ndevice = "{device}"\n')


@pytest.mark.parametrize("name", ["onnxruntime", "openvino"])
def test_the_bundled_runtimes_pass_the_checks(name):
    assert "calls from several threads" in check_plugin(name).passed


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        (lambda outputs, kept: outputs[::-1], "in the outputs' order"),
        (lambda outputs, kept: [each * 1.1 for each in outputs], "off by 10%"),
        (lambda outputs, kept: reused(outputs, kept), "outlast the next call"),
    ],
    ids=["order", "values", "buffers"],
)
def test_a_faulty_runtime_fails_them(fault, check):
    class Faulty(Onnxruntime):
        name = "faulty"

        def load(self, *arguments):
            session, kept = super().load(*arguments), []

            def call(batch):
                return fault(session(batch), kept)

            call.input_shape = session.input_shape
            return call

    with pytest.raises(PluginFault, match=check):
        check_plugin(Faulty)


def reused(outputs, kept):
    kept[:] = kept or outputs
    for buffer, output in zip(kept, outputs, strict=True):
        buffer[:] = output
    return kept


def test_openvino_runs_without_its_telemetry(tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry ran')")
    code = "from recognd.plugin.testing import check_plugin; check_plugin('openvino')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    unguarded = [sys.executable, "-c", "import openvino"]
    assert "telemetry ran" in subprocess.run(unguarded, cwd=tmp_path, stderr=-1, text=True).stderr


@pytest.mark.parametrize(
    ("runtime", "device", "complaint"),
    [
        (
            "onnxruntime",
            "cuda",
            "onnxruntime is unusable: it finds no device called 'cuda'; it has",
        ),
        ("onnxruntime", "azure", "no device called 'azure'"),
        ("openvino", "tpu", "no device called 'tpu'"),
        ("opnvino", "cpu", "no runtime is called 'opnvino'"),
    ],
)
def test_what_is_asked_for_and_missing_is_named(home, runtime, device, complaint):
    choose(home, runtime, device)
    assert complaint in home.run("run", status=1).stderr


def test_anyones_network_runs_on_anyones_runtime_unless_its_vectors_stray(home):
    home.install_plugin("warped", WARPED)
    home.install_plugin("thumbnail", NETWORKED)
    alone, ran = '[recognition]\nextractors = ["thumbnail"]', home.folder / "site/ran"
    home.configure(alone)
    home.run("calibrate")
    home.enroll("Ann", 2)
    home.start()
    faces = home.control.identify(home.photo(2, 1))
    assert faces[0]["score"] and not ran.exists()

    choose(home, "warped", "TRUE", alone)
    home.run("reload")
    assert ran.exists() and home.control.identify(home.photo(2, 1)) == faces

    choose(home, "warped", "false", alone)
    for command in ("reload", "calibrate"):
        assert "thumbnail stray from its calibration" in home.run(command, status=1).stderr
    assert home.control.identify(home.photo(2, 1)) == faces


def test_a_network_is_prepared_once_and_again_if_the_cache_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))
    (stale := tmp_path / "networks/stale.onnx").parent.mkdir()
    stale.touch()
    os.utime(stale, (0, 0))

    def answer():
        return Network(_model() + b"\x32\x01x")(_batch(0))[0]  # a model that no other test holds

    first = answer()
    [file] = stale.parent.iterdir()
    inode, content = file.stat().st_ino, file.read_bytes()
    assert np.array_equal(answer(), first) and file.stat().st_ino == inode
    file.write_bytes(content.replace(content[-400:-200], bytes(200)))
    assert np.array_equal(answer(), first) and file.read_bytes() == content

    monkeypatch.setenv("CACHE_DIRECTORY", str(file))  # which cannot be made a folder
    assert np.array_equal(answer(), first)


def test_the_onnx_library_stays_out_of_the_process_that_runs_a_network(yunet_models):
    code = (
        "import sys, pathlib, recognd.plugin, recognd_yunet\n"
        "recognd_yunet.YuNet(recognd.plugin.Context(pathlib.Path(sys.argv[1])))\n"
        "assert 'onnxruntime' in sys.modules and 'onnx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, yunet_models], check=True)
