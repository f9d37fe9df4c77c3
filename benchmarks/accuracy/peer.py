"""Score a folder of people with another recogniser. accuracy.py runs this in the peers' venv.

python accuracy_peers.py lbph|face_recognition INPUT.npz OUTPUT.npy
"""

import sys

import numpy as np


def lbph(photos, enrolled):
    """OpenCV's defaults, on recognd's aligned faces."""
    import cv2

    faces = [cv2.cvtColor(face[16:, 16:96], cv2.COLOR_BGR2GRAY) for face in photos["faces"]]
    labels = photos["labels"].astype(np.int32)
    model = cv2.face.LBPHFaceRecognizer_create()
    model.train([faces[row] for row in np.flatnonzero(enrolled)], labels[enrolled])
    distances = np.full((len(faces), labels.max() + 1), np.inf)
    for row, face in zip(distances, faces, strict=True):
        collector = cv2.face.StandardCollector_create()
        model.predict_collect(face, collector)
        for label, distance in collector.getResults():
            row[label] = min(row[label], distance)
    return distances


def face_recognition(photos, enrolled):
    """Its own detector and network, and the distance to the nearest enrolled photo."""
    import face_recognition as library

    vectors, labels = np.full((len(enrolled), 128), np.nan), photos["labels"]
    for vector, file in zip(vectors, photos["files"], strict=True):
        photo = library.load_image_file(file)
        if boxes := library.face_locations(photo, number_of_times_to_upsample=0):
            largest = max(boxes, key=lambda box: box[2] - box[0])
            vector[:] = library.face_encodings(photo, [largest])[0]
    distances = np.full((len(vectors), labels.max() + 1), np.inf)
    for label, vector in zip(labels[enrolled], vectors[enrolled], strict=True):
        distances[:, label] = np.fmin(distances[:, label], library.face_distance(vectors, vector))
    return distances


if __name__ == "__main__":
    peer, source, target = sys.argv[1:]
    with np.load(source) as photos:
        measure = {"lbph": lbph, "face_recognition": face_recognition}[peer]
        np.save(target, measure(photos, photos["enrolled"]))
