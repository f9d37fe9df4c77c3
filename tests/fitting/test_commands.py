"""evaluate, calibrate and train, as users run them."""

import json

import cv2
import numpy as np
import pytest

from recognd.vision.samples import sample_photo
from tests.support import ANN, STRANGER


def tree(home, people, photos=range(1, 7), name="people", change=lambda photo: photo):
    for person in people:
        (folder := home.folder / name / f"p{person}").mkdir(parents=True)
        for photo in photos:
            cv2.imwrite(str(folder / f"{photo}.png"), change(sample_photo(person, photo)))
    return home.folder / name


def calibrations(home):
    files = (home.state_dir / "extractors").glob("*.json")
    return {file.name: json.loads(file.read_text())["calibration"]["tightening"] for file in files}


def behind_bars(photo):
    photo[np.arange(len(photo)) % 14 < 5] //= 3
    return photo


def test_evaluate_reports_each_extractor_and_draws_the_curves(lab):
    lab.configure()
    folder = tree(lab, range(1, 7))
    cv2.imwrite(str(folder / "p1" / "7.png"), np.zeros((112, 92), np.uint8))
    (folder / "p1" / "notes.txt").write_text("no photo")
    records = lab.json("evaluate", folder, "--galleries", 6, "--plots", lab.folder / "plots")
    by_name = {record["extractor"]: record for record in records}
    assert by_name.keys() == {"fpca", "lfa", "thumbnail", "fused"}
    fused, uncalibrated = by_name["fused"], by_name["thumbnail"]
    assert fused["protocol"] == {"people": 5, "photos": 5, "galleries": 6}
    assert (fused["photos"], fused["skipped"]) == (37, {"no face": 1})
    assert 0.5 < fused["residents_named"]["rate"] <= fused["rank_1"]["rate"] < 0.9
    assert fused["strangers_named"]["rate"] == 0 < fused["strangers_named"]["high"]
    assert fused["residents_called_stranger"]["rate"] < fused["strangers_called_stranger"]["rate"]
    assert (records[-1], sorted(fused["members"])) == (fused, ["fpca", "lfa"])
    assert uncalibrated["residents_named"] is uncalibrated["residents_called_stranger"] is None
    assert uncalibrated["rank_1"]["rate"] > 0.4
    for plot in ("cmc.png", "det.png"):
        assert cv2.imread(str(lab.folder / "plots" / plot)).std() > 5
    assert not lab.state_dir.exists()


def test_evaluate_ends_with_what_decides_and_calls_it_fused_only_if_it_is(lab):
    lab.configure('[recognition]\ndetector = "portraits"\nextractors = ["lfa", "thumbnail"]')
    records = lab.json("evaluate", tree(lab, [1, 2, 3], [1, 2]))
    assert [record["extractor"] for record in records] == ["thumbnail", "lfa"]


def test_evaluate_makes_do_with_few_photos_or_says_what_is_lacking(lab):
    folder = tree(lab, [1, 2, 3], [1, 2])
    output = lab.run("evaluate", folder).stdout
    assert "of 2 people, 1 photo each" in output
    assert "not calibrated" in output
    assert "enough for 2" in lab.run("evaluate", folder, "--people", 3, status=1).stderr
    assert "needs two people" in lab.run("evaluate", tree(lab, [1], name="one"), status=1).stderr


@pytest.mark.parametrize("command", ["evaluate", "calibrate", "train"])
def test_a_folder_without_faces_gets_one_line_and_changes_nothing(lab, command):
    blank = tree(lab, [1, 2, 3], [1], change=np.zeros_like)
    for folder, cause in ((blank, "usable"), (lab.folder / "absent", "No such file")):
        [line] = lab.run(command, folder, status=1).stderr.splitlines()
        assert cause in line
    assert not calibrations(lab)


def test_calibrating_puts_an_extractor_to_use_in_the_running_daemon(lab):
    lab.start()
    assert "recognd calibrate" in lab.control.status()["unused"]["thumbnail"]
    assert "calibrated on the sample faces" in lab.run("calibrate").stdout
    assert lab.control.status()["extractors"] == ["thumbnail"]
    lab.enroll("Ann", ANN, [1])
    results = lab.json("identify", lab.photo(ANN, 1), lab.photo(STRANGER, 1))
    assert [result["faces"][0]["name"] for result in results] == ["Ann", None]


def test_a_folder_only_tightens_and_reset_undoes_it(lab):
    lab.run("calibrate")
    [(file, samples)] = calibrations(lab).items()
    harsh = tree(lab, range(1, 7), change=behind_bars, name="harsh")
    assert "raised its threshold" in lab.run("calibrate", harsh).stdout
    strict = calibrations(lab)[file]
    assert strict > samples
    lab.run("calibrate", tree(lab, range(1, 5), [1], name="mild"))
    lab.run("calibrate")
    assert calibrations(lab)[file] >= strict
    lab.run("calibrate", "--reset")
    assert calibrations(lab)[file] == samples


def test_shipped_calibrations_are_kept_and_a_person_filed_twice_is_left_out(home):
    assert home.run("calibrate").stdout.count("already calibrated") == 2
    assert not calibrations(home)
    folder = tree(home, range(1, 7), [1, 2])
    (folder / "twin").symlink_to(folder / "p2")
    assert "p2 and twin seem to be one person" in home.run("calibrate", folder).stderr
    assert len(calibrations(home)) == 2
    home.run("calibrate", "--reset")
    assert not calibrations(home)


def test_output_writes_a_file_for_a_plugin_to_ship(lab):
    file = lab.folder / "shipped.json"
    lab.run("calibrate", "--output", file, status=2)
    assert "did you mean" in lab.run("calibrate", "--extractor", "thumbnial", status=1).stderr
    lab.run("calibrate", "--extractor", "thumbnail", "--output", file)
    assert not calibrations(lab)
    with (lab.folder / "site" / "test_plugins.py").open("a") as source:
        source.write(f"import pathlib\nThumbnail.calibration = pathlib.Path({str(file)!r})\n")
    assert "already calibrated" in lab.run("calibrate").stdout


def test_training_holds_people_out_recalibrates_and_can_be_undone(lab):
    with lab.config.open("a") as settings:
        settings.write("\nfalse_accept_rate = 0.05")  # or so weak an extractor names nobody
    lab.run("calibrate")
    lab.enroll("Ann", ANN, [1])
    lab.start()
    before, training = calibrations(lab), lab.state_dir / "extractors" / "thumbnail.npz"
    refusal = lab.run("train", tree(lab, [1, 2, 3], name="few"), status=1).stderr
    assert "thumbnail was not trained: it takes four people" in refusal
    assert not training.exists()

    assert "held-out residents named" in lab.run("train", tree(lab, range(1, 19))).stdout
    assert np.load(training)["people"] == 12
    assert len(calibrations(lab).keys() - before.keys()) == 1
    assert lab.control.identify(lab.photo(ANN, 1))[0]["name"] == "Ann"

    training.write_bytes(b"damaged")
    lab.run("train", "--reset")
    assert not training.exists()
    assert lab.control.status()["extractors"] == ["thumbnail"]
