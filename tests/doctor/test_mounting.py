from recognd.demo.clip import Appearance, compose
from tests.capture.films import H264, encode
from tests.support import ANN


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
