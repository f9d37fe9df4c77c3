"""An extractor that comes in two forms, each with a model that arrives trained."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from recognd.plugin import Arrays, Context, Extractor, Floats, Image, Labels, Options, Unavailable

FEWEST_PEOPLE = 5


class FormOptions(Options, frozen=True):
    form: Literal["shipped", "published"] = "shipped"


class Form(ABC):
    """One way from faces to vectors. Its model is a few named arrays."""

    @abstractmethod
    def fit(self, faces: Image, labels: Labels) -> Arrays:
        """Return a model made from these faces alone."""

    def refit(self, model: Arrays, faces: Image, labels: Labels) -> Arrays:
        """Return a model for a user's faces, which may build on the bundled one."""
        return self.fit(faces, labels)

    @abstractmethod
    def extract(self, model: Arrays, faces: Image) -> Floats:
        """Map aligned faces to (n, d) vectors."""

    @abstractmethod
    def distance(self, probes: Floats, templates: Floats) -> Floats:
        """Map (n, d) and (m, d) vectors to (n, m) distances."""


class SubspaceExtractor(Extractor):
    options = FormOptions
    quick = True
    forms: ClassVar[Mapping[str, Form]]
    folder: ClassVar[Path]
    """Holds FORM.npz for each form."""

    def __init__(self, context: Context) -> None:
        self._form_name = context.options(FormOptions).form
        self.form = self.forms[self._form_name]
        # Each form has its own array names, so one form's training never serves the other.
        trained = {
            name.removeprefix(f"{self._form_name}_"): array
            for name, array in (context.trained or {}).items()
            if name.startswith(f"{self._form_name}_")
        }
        stored = trained or self._bundled()
        digest = hashlib.sha256()
        for name in sorted(stored):
            digest.update(np.ascontiguousarray(stored[name]).data)
        self.model_id = digest.hexdigest()
        self.model = unpack(stored)
        if self._form_name == "shipped":
            self.calibration = self.folder / "calibration.json"

    def extract(self, faces: Image) -> Floats:
        return self.form.extract(self.model, faces)

    def distance(self, probes: Floats, templates: Floats) -> Floats:
        return self.form.distance(probes, templates)

    def train(self, faces: Image, labels: Labels) -> Arrays:
        people = int((np.unique(labels, return_counts=True)[1] > 1).sum())
        if people < FEWEST_PEOPLE:
            raise Unavailable(
                f"training {self.name} takes at least {FEWEST_PEOPLE} people with two or more "
                f"photos each, and there are {people}"
            )
        try:
            model = pack(self.form.refit(unpack(self._bundled()), faces, labels))
        except np.linalg.LinAlgError:
            raise Unavailable(f"each person's photos are too alike to train {self.name}") from None
        return {f"{self._form_name}_{name}": array for name, array in model.items()}

    def _bundled(self) -> Arrays:
        with np.load(self.folder / f"{self._form_name}.npz") as file:
            return dict(file)


def pack(model: Arrays) -> Arrays:
    """Quarter a model's size: a large matrix becomes bytes, and a step for each column."""
    packed = {}
    for name, array in model.items():
        if array.ndim > 1 and array.size > 100_000:
            step = np.abs(array).max(axis=-2, keepdims=True).clip(min=1e-12) / 127
            packed[name] = np.rint(array / step).astype(np.int8)
            packed[f"{name}_step"] = step.astype(np.float32)
        else:
            packed[name] = array.astype(np.float32)
    return packed


def unpack(packed: Arrays) -> Arrays:
    return {
        name: array * packed[f"{name}_step"] if array.dtype == np.int8 else array
        for name, array in packed.items()
        if not name.endswith("_step")
    }
