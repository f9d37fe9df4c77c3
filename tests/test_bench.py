import pytest

from recognd.demo.clip import Appearance, write_clip
from tests.support import ANN


@pytest.fixture
def clip(home):
    return write_clip(home.folder / "door.avi", [Appearance(ANN, 7, 0, 2)], 2, 15)


def test_each_runtime_is_timed_stage_by_stage(home, clip, yunet_models):
    home.configure(f'models_dir = "{yunet_models}"\n[inference]\nruntime = "openvino"')
    trials = home.json("bench", clip)
    assert [trial["runtime"] for trial in trials if trial["device"] == "cpu"] == [
        "openvino",
        "onnxruntime",
    ]
    for trial in trials:
        stages = {stage["name"]: stage for stage in trial["stages"]}
        assert stages["decoding"]["calls"] == 30
        assert stages.keys() >= {"detector yunet", "extractor fpca", "the rest"}
        assert all(stage["seconds"] > 0 for stage in stages.values())
    assert "in your settings" in home.run("bench", clip).stdout
    assert not (home.state_dir / "gallery.db").exists()


def test_with_no_network_there_are_no_runtimes_to_compare(home):
    report = home.run("bench").stdout
    assert report.count("there is room for") == 1 and "detector haar" in report


def test_a_file_that_is_no_video_is_named(home):
    assert "recognd.toml" in home.run("bench", home.config, status=1).stderr
