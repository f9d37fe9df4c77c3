import re

import cv2


def test_the_demo_names_its_residents_and_not_its_strangers(home):
    output = home.run("demo", "--picture", home.folder / "demo.png").stdout
    everyone = ["Resident A", "Resident B", "Resident C", "a stranger", "a stranger"]
    assert sorted(re.findall(r"door: (.*) is here", output)) == everyone
    assert sorted(re.findall(r"door: (.*) left", output)) == everyone
    assert cv2.imread(str(home.folder / "demo.png")) is not None
    assert not home.state_dir.exists()
