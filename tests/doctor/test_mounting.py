import numpy as np
import pytest

from recognd import settings
from recognd.demo.clip import Appearance, compose
from recognd.doctor.mounting import misshapen
from tests.capture.films import H264, encode
from tests.support import ANN
from tests.vision.conftest import finder

__all__ = ["finder"]


def test_a_turned_camera_is_noticed_and_the_line_that_is_printed_mends_it(home):
    frames = compose([Appearance(ANN, 1, 0, 1)], 1, 15)
    clip = encode(home.folder / "lying.mp4", frames, f"{H264} -g 5 -vf transpose=1")
    camera = f'[cameras.door]\nsource = "{clip}"\nloop = true\n'
    advice = "Put `rotate = 270` under [cameras.door]."
    home.configure(camera)
    assert advice in home.run("doctor", status=1).stdout
    home.configure(f"{camera}rotate = 90")
    listener = home.listen()
    home.start()
    listener.until("heartbeat", cameras={"door": "online"})
    assert advice in home.run("doctor", status=1).stdout
    home.configure(f"{camera}rotate = 270")
    home.control.reload()
    listener.until("identity")
    assert "rotate" not in home.run("doctor", status=None).stdout


def test_half_width_pixels_are_noticed_and_the_line_that_is_printed_earns_the_name(home):
    frames = compose([Appearance(ANN, 1, 0, 1)], 1, 15)
    clip = encode(home.folder / "narrow.mp4", frames, f"{H264} -g 5 -vf scale=320:480,setsar=1")
    camera = f'[cameras.door]\nsource = "{clip}"\nloop = true\n'
    home.enroll("Ann", ANN)
    home.configure(camera)
    assert "Put `aspect = 2` under [cameras.door]." in home.run("doctor", status=1).stdout
    home.configure(f"{camera}aspect = 2")
    assert "aspect" not in home.run("doctor", status=None).stdout
    assert "Ann" in [event.get("name") for event in home.json("replay", "--camera", "door", clip)]


@pytest.mark.parametrize(
    ("part", "options", "advice"),
    [
        (np.s_[:], {}, []),
        (np.s_[:20], {}, []),
        (np.s_[::2], {}, ["aspect = 0.5"]),
        (np.s_[::2], {"aspect": 2}, ["aspect = 1"]),
        (np.s_[::2], {"rotate": 90}, ["aspect = 2"]),
    ],
)
def test_the_aspect_that_is_advised_allows_for_the_settings(finder, part, options, advice):
    frame = next(compose([Appearance(ANN, 1, 0, 1)], 1))[part]
    findings = misshapen("door", settings.Camera(source=0, **options), finder, frame)
    assert [finding.advice.split("`")[1] for finding in findings] == advice
