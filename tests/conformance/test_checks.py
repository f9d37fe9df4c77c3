"""Each of the checks catches the mistake that it is there for."""

import secrets
from pathlib import Path

import numpy as np
import pytest

from recognd.plugin import Box, Detection, Detector, Extractor, Source
from recognd.plugin.testing import PluginFault, check_plugin

noise = np.random.default_rng(0)


class Sound(Extractor):
    name = "mine"

    def extract(self, faces):
        pixels = faces[:, 24:104:4, 24:88:4, 1].reshape(len(faces), -1).astype(np.float32)
        return self.spoil(pixels - pixels.mean(axis=1, keepdims=True))

    def spoil(self, vectors):
        return vectors


def spoilt(change):
    return {"spoil": lambda self, vectors: change(vectors)}


def on_loading(**makers):
    return {"__init__": lambda self, _: vars(self).update({k: v() for k, v in makers.items()})}


def gaps(probes, templates):
    return np.linalg.norm(probes[:, None] - templates, axis=2)


MISTAKES = {
    "'loading': ZeroDivisionError": on_loading(model=lambda: 1 / 0),
    "'shapes.*returned shape": spoilt(np.ravel),
    "'shapes.*NaN": spoilt(lambda vectors: vectors * np.nan),
    "'shapes.*same vector": spoilt(np.ones_like),
    "'determinism": spoilt(lambda vectors: vectors + noise.normal(size=vectors.shape)),
    "'batch against single": spoilt(lambda vectors: vectors / vectors.std()),
    "'distance.*smaller must mean": {"distance": lambda self, a, b: -gaps(a, b)},
    "'distance.*depends on": {"distance": lambda self, a, b: gaps(a, b) / gaps(a, b).max()},
    "'saving.*model_id": on_loading(model_id=secrets.token_hex),
    "'saving.*vectors differ": on_loading(scale=noise.random)
    | {"spoil": lambda self, vectors: vectors * self.scale},
    "'saving.*no Python objects": {"train": lambda self, faces, labels: {"model": object()}},
    "'saving.*context.trained": {"train": lambda self, faces, labels: {"mean": faces.mean(0)}},
    "'shipped calibration": {"calibration": Path("absent.json")},
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_an_extractors_mistake_is_named(complaint):
    with pytest.raises(PluginFault, match=f"^mine fails the check {complaint}"):
        check_plugin(type("Faulty", (Sound,), MISTAKES[complaint]))


def test_accuracy_tells_a_sound_extractor_from_a_useless_one():
    useless = type("Useless", (Sound,), spoilt(lambda vectors: np.sin(vectors * 1000)))
    assert check_plugin(Sound).figures["rank_1"] > 0.8
    assert check_plugin(useless).figures["rank_1"] < 0.5


@pytest.mark.parametrize("name", ["fpca", "lfa", "haar", "yunet"])
def test_bundled_plugins_pass(name, yunet_models):
    report = check_plugin(name, models_dir=yunet_models if name == "yunet" else Path())
    assert report.figures.get("rank_1", report.figures.get("found")) > 0.9


@pytest.mark.parametrize(
    ("order", "complaint"), [([1, 0, 2, 4, 3], "landmark order"), (range(5), "an empty picture")]
)
def test_a_detectors_mistake_is_named(order, complaint):
    class Guess(Detector):
        name = "guess"

        def detect(self, image, smallest, largest):
            height, width = image.shape[:2]
            box = Box(width / 4, height / 4, width / 2, height / 2)
            places = np.array([[0.3, 0.4], [0.7, 0.4], [0.5, 0.6], [0.35, 0.8], [0.65, 0.8]])
            return [Detection(box, box[:2] + places[list(order)] * box[2:])]

    with pytest.raises(PluginFault, match=complaint):
        check_plugin(Guess)


@pytest.mark.parametrize(("shape", "complaint"), [((9, 9), "frames"), ((9, 9, 3), "opening again")])
def test_a_sources_mistake_is_named(shape, complaint):
    class Unreleased(Source):
        name = "unreleased"
        taken = False

        def __init__(self, context, address):
            assert not self.taken
            Unreleased.taken = True

        def grab(self):
            return True

        def retrieve(self):
            return np.zeros(shape, np.uint8)

        def close(self):
            pass

    with pytest.raises(PluginFault, match=f"check '{complaint}'"):
        check_plugin(Unreleased)


def test_the_command_fails_with_one_line(home):
    source = """
        from recognd.plugin import Extractor, hookimpl

        class Flat(Extractor):
            name = "flat"
            extract = lambda self, faces: faces.ravel()

        recognd_extractors = hookimpl(lambda: [Flat])
    """
    home.install_plugin("flat", source)
    [line] = home.run("plugins", "check", "flat", status=1).stderr.splitlines()
    assert "shapes and finite values" in line
