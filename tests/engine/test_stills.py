"""Push cameras, and photos of groups."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from recognd.client import RecogndError
from recognd.vision.samples import sample_photo
from tests.capture.test_web import GIGAPIXEL
from tests.support import ANN, BOB, STRANGER
from tests.vision.scenes import scene

BELL = '[cameras.bell]\nsource = "push"\n'


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def who(visits):
    return sorted(visit["name"] or visit["verdict"] for visit in visits)


def test_stills_of_one_moment_make_one_visit_of_each_person(home):
    home.enroll("Ann", ANN)
    home.enroll("Bob", BOB)
    lying = (
        '[cameras.lying]\nsource = "push"\nrotate = 90\nzone = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]'
    )
    home.configure(BELL + lying)
    listener = home.listen()
    home.start()
    listener.until("heartbeat", cameras={"bell": "online", "lying": "online"})
    files = []
    for number, (ann, stranger) in enumerate([(50, 400), (400, 50), (220, 450)]):
        files.append(home.folder / f"{number}.jpg")
        cv2.imwrite(str(files[-1]), scene((ANN, ann, 99, 1.4), (STRANGER, stranger, 99, 1.2)))
    [reply] = home.json("submit", "bell", *files)
    assert who(reply["visits"]) == who(home.control.status()["present"]) == ["Ann", "stranger"]
    for kind in ("identity", "departure"):
        assert who(listener.until(kind, camera="bell") for _ in range(2)) == ["Ann", "stranger"]
    assert who(home.control.visitors()) == ["Ann", "stranger"]

    assert home.control.submit("bell", png(scene())) == []
    both = np.rot90(scene((BOB, 50, 99, 1.4), (ANN, 400, 99, 1.4)))
    [visit] = home.control.submit("lying", png(both))
    assert visit["name"] == "Bob"
    assert visit["box"][0] == pytest.approx(60, abs=20)
    blurred = png(cv2.GaussianBlur(scene((ANN, 50, 99, 1.4)), (0, 0), 4.5))
    assert set(who(home.control.submit("bell", blurred))) <= {"unsure"}

    for person in (ANN, BOB, STRANGER, STRANGER + 1):
        for number in range(6, 11):
            still = png(sample_photo(person, number))
            [face] = home.control.identify(still)
            names = [visit["name"] for visit in home.control.submit("bell", still)]
            assert [name for name in names if name] == [face["name"]] * bool(face["name"])


def test_bad_stills_are_refused_and_a_flood_holds_up_no_other_camera(home):
    home.configure(BELL + home.film([], 1))
    assert "not running" in home.run("submit", "bell", home.photo(ANN, 1), status=1).stderr
    home.start()
    still = png(scene((ANN, 50, 99, 1.4), size=(1080, 1920)))
    for camera, stills, reason in [
        ("door", [still], 'its source is not "push"'),
        ("bel", [still], "no camera is called 'bel'"),
        ("bell", [], "from 1 to 16"),
        ("bell", [still, GIGAPIXEL], "still 2: .*more than 50 megapixels"),
        ("bell", [b"Dear Ann"], "not a picture"),
    ]:
        with pytest.raises(RecogndError, match=reason):
            home.control.submit(camera, *stills)

    def push(_):
        try:
            return home.control.call("submit", camera="bell", pictures=[picture] * 8) and "done"
        except RecogndError as error:
            return error.code

    picture = {"width": 640, "height": 480, "bgr": scene((ANN, 50, 99, 1.4)).tobytes()}
    before = home.control.status()["cameras"]["door"]["processed"]
    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(push, range(12))) == {"done", "busy"}
    assert home.control.status()["cameras"]["door"]["processed"] > before


def test_a_small_face_in_a_large_group_photo_is_named(home):
    home.enroll("Ann", ANN)
    people = [21, 22, 23, ANN, *range(24, 32)]
    group = [(who, 500 + n % 6 * 500, 1000 + n // 6 * 400, 0.75) for n, who in enumerate(people)]
    cv2.imwrite(str(photo := home.folder / "group.jpg"), scene(*group, size=(3000, 4000)))
    [reply] = home.json("identify", photo)
    assert len(reply["faces"]) == 12
    [ann] = (face for face in reply["faces"] if face["name"])
    assert ann["box"][:2] == pytest.approx((2000, 1010), abs=25)
