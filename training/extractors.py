"""Make the models that the 2D-FPCA and LFA+LDA plugins ship, from DATA/lfw-train."""

import argparse
import math
from pathlib import Path

import numpy as np

from recognd.capture.folders import people_in
from recognd.capture.photos import load_photo
from recognd.plugin import Context, Image, Labels
from recognd.vision.finder import Finder
from recognd.vision.geometry import whole
from recognd_fpca import Fpca
from recognd_lfa import Lfa
from recognd_subspace.extractor import pack
from recognd_yunet import YuNet

OFF_CENTRE = 40
"""The subject of an LFW photo is within this many pixels of its centre; others may show."""


def subjects(tree: Path, finder: Finder) -> tuple[Image, Labels]:
    """Return the aligned face of each photo's subject, and whose it is."""
    faces, labels = [], []
    for label, files in enumerate(people_in(tree).values()):
        for file in files:
            photo = load_photo(file)[0]
            for face in finder.in_photo(photo):
                if math.dist(face.detection.box.centre, whole(photo).centre) < OFF_CENTRE:
                    faces.append(face.pixels)
                    labels.append(label)
                    break
    return np.stack(faces), np.array(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds lfw-train")
    parser.add_argument("models", type=Path, help="the folder that holds the YuNet file")
    arguments = parser.parse_args()
    faces, labels = subjects(arguments.data / "lfw-train", Finder(YuNet(Context(arguments.models))))
    for extractor in (Fpca, Lfa):
        for name, form in extractor.forms.items():
            path = extractor.folder / f"{name}.npz"
            np.savez_compressed(path, allow_pickle=False, **pack(form.fit(faces, labels)))
            print(f"{path}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
