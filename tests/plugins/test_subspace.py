"""What the 2D-FPCA and LFA+LDA plugins share, on the sample faces."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from recognd.plugin import Context, Unavailable
from recognd.vision import samples
from recognd.vision.finder import Finder
from recognd_fpca import Fpca
from recognd_haar import Haar
from recognd_lfa import Lfa
from recognd_subspace import shipped, straightening
from recognd_subspace.channels import grey
from recognd_subspace.extractor import pack, unpack

PEOPLE, PHOTOS = 12, 6
LABELS = np.repeat(np.arange(PEOPLE), PHOTOS)

both_plugins = pytest.mark.parametrize("factory", [Fpca, Lfa])
both_forms = pytest.mark.parametrize("form", ["shipped", "published"])


@pytest.fixture(scope="module")
def faces():
    finder = Finder(Haar(Context()))
    photos = [samples.sample_photo(p + 1, n + 1) for p in range(PEOPLE) for n in range(PHOTOS)]
    return np.stack([finder.in_photo(photo)[0].pixels for photo in photos])


def load(factory, form="shipped", trained=None):
    return factory(Context(table={"form": form}, trained=trained))


def rank_1(extractor, faces):
    vectors = extractor.extract(faces).reshape(PEOPLE, PHOTOS, -1)
    distances = extractor.distance(np.concatenate(vectors[:, 3:]), vectors[:, :3].mean(axis=1))
    return np.mean(distances.argmin(axis=1) == np.repeat(np.arange(PEOPLE), PHOTOS - 3))


@both_plugins
@pytest.mark.parametrize(("form", "least"), [("shipped", 0.97), ("published", 0.85)])
def test_bundled_models_tell_unseen_people_apart(factory, form, least, faces):
    assert rank_1(load(factory, form), faces) >= least


@both_plugins
@both_forms
def test_a_blank_face_gives_a_finite_vector(factory, form):
    assert np.isfinite(load(factory, form).extract(np.zeros((1, 112, 112, 3), np.uint8))).all()


@both_plugins
@both_forms
def test_training_on_a_few_people_still_serves_others(factory, form, faces):
    bundled = load(factory, form)
    few = LABELS < 5
    trained = load(factory, form, bundled.train(faces[few], LABELS[few]))
    assert trained.model_id != bundled.model_id
    assert not np.array_equal(trained.extract(faces[:1]), bundled.extract(faces[:1]))
    assert rank_1(trained, faces) >= (0.97 if form == "shipped" else 0.8)


@both_plugins
def test_only_the_shipped_form_has_a_calibration(factory):
    assert load(factory).calibration.name == "calibration.json"
    assert load(factory, "published").calibration is None


@both_plugins
def test_one_forms_training_does_not_serve_the_other(factory, faces):
    trained = load(factory, "published").train(faces, LABELS)
    assert load(factory, "shipped", trained).model_id == load(factory).model_id


@both_plugins
def test_training_says_what_it_lacks(factory, faces):
    with pytest.raises(Unavailable, match=r"at least 5 people with two or more photos.* are 0"):
        load(factory).train(faces[::PHOTOS], LABELS[::PHOTOS])
    with pytest.raises(Unavailable, match="too alike"):
        load(factory, "published").train(faces[:30:PHOTOS].repeat(2, axis=0), np.arange(10) // 2)


@both_plugins
def test_conditions_have_no_part_in_a_distance(factory, faces):
    extractor = load(factory)
    vectors = extractor.extract(faces[[0, -1]])
    (_, identity), (conditions, _), (light, _) = shipped.parts(vectors)
    templates = np.stack([np.r_[identity, share * conditions, 0 * light] for share in (1, 0, -1)])
    [[same, unrelated, opposite]] = extractor.distance(vectors[:1], templates)
    assert same == pytest.approx(unrelated, abs=1e-4)
    assert opposite == pytest.approx(unrelated, abs=1e-4)


@both_plugins
def test_straightening_undoes_misalignment(factory, faces):
    model = load(factory).model
    move = cv2.getRotationMatrix2D((40, 60), 5, 1.05)
    before = after = 0
    for face in faces[::PHOTOS]:
        moved = cv2.warpAffine(face, move, (112, 112), borderMode=cv2.BORDER_REPLICATE)
        before += np.abs(grey(face) - grey(moved))[16:, 16:96].mean()
        straight = [straightening.straighten(model, each) for each in (face, moved)]
        after += np.abs(straight[0] - straight[1]).mean()
    assert after < before / 2


def test_packing_keeps_each_column_to_within_a_step():
    matrix = np.random.default_rng(0).normal(size=(400, 300)) * np.geomspace(1e-3, 1e3, 300)
    packed = pack({"matrix": matrix})
    assert packed["matrix"].dtype == np.int8
    assert (abs(unpack(packed)["matrix"] - matrix) <= abs(matrix).max(axis=0) / 250).all()


def test_bundled_models_fit_in_10_mb():
    files = [file for factory in (Fpca, Lfa) for file in factory.folder.glob("*.npz")]
    assert len(files) == 4
    assert sum(file.stat().st_size for file in files) <= 10e6


def test_recognising_never_imports_scipy():
    script = """
import sys, numpy, recognd.plugin, recognd_fpca, recognd_lfa
for factory in recognd_fpca.Fpca, recognd_lfa.Lfa:
    extractor = factory(recognd.plugin.Context())
    vectors = extractor.extract(numpy.zeros((1, 112, 112, 3), "u1"))
    extractor.distance(vectors, vectors)
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
