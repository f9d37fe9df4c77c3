"""What people run instead of recognd. Each takes a video, and returns (time, name) sightings.

Run as a script, under another Python, it measures face_recognition.
"""

import json
import sys
import time

import cv2
import numpy as np

cv2.setNumThreads(1)


def frames_of(clip, every=1):
    capture = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    rate, index = capture.get(cv2.CAP_PROP_FPS), 0
    while capture.grab():
        if index % every == 0:
            yield index / rate, capture.retrieve()[1]
        index += 1


def decode_with_opencv(clip):
    for _ in frames_of(clip):
        pass
    return []


def decode_with_pyav(clip, colour=True):
    import av  # the other Python has none

    with av.open(clip) as container:
        container.streams.video[0].thread_count = 1
        converter = av.video.reformatter.VideoReformatter()
        for frame in container.decode(video=0):
            if colour:
                converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    return []


DECODERS = (decode_with_opencv, decode_with_pyav)
"""Each turns every frame into pixels. "Decoding alone" is the cheaper one, clip by clip."""


class Loop:
    """Detect, embed, and name the nearest enrolled face if it is near enough."""

    every = 1

    def enrol(self, people):
        self.names, self.vectors = [], []
        for name, files in people.items():
            for file in files:
                frames = [frame for _, frame in frames_of(file, every=12)][:5]
                found = [vectors[0] for frame in frames if (vectors := self.embed(frame))]
                self.names += [name] * len(found)
                self.vectors += found
        self.vectors = np.array(self.vectors)
        return self

    def __call__(self, clip):
        sightings = []
        for when, frame in frames_of(clip, self.every):
            for vector in self.embed(frame):
                distances = np.linalg.norm(self.vectors - vector, axis=1)
                near = distances.min() <= self.limit
                sightings.append((when, self.names[distances.argmin()] if near else None))
        return sightings


class OpenCvLoop(Loop):
    limit = 1.128  # between unit vectors: the figure in OpenCV's face recognition tutorial

    def __init__(self, yunet, network, scale=1.0, every=1):
        self.detector = cv2.FaceDetectorYN.create(str(yunet), "", (320, 320), 0.8)
        self.network = cv2.FaceRecognizerSF.create(str(network), "")
        self.scale, self.every = scale, every

    def embed(self, frame):
        small = cv2.resize(frame, None, None, self.scale, self.scale) if self.scale < 1 else frame
        self.detector.setInputSize(small.shape[1::-1])
        _, faces = self.detector.detect(small)
        faces = [] if faces is None else faces / self.scale
        vectors = [self.network.feature(self.network.alignCrop(frame, face))[0] for face in faces]
        return [vector / np.linalg.norm(vector) for vector in vectors]


class FaceRecognition(Loop):
    limit = 0.6  # its default tolerance

    def embed(self, frame):
        import face_recognition

        return face_recognition.face_encodings(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def measure(contender, clip):
    """Return CPU seconds and sightings."""
    started = time.process_time()
    sightings = contender(clip)
    return time.process_time() - started, sightings


if __name__ == "__main__":
    task = json.load(sys.stdin)
    peer = FaceRecognition().enrol(task["people"])
    json.dump([measure(peer, clip) for clip in task["clips"]], sys.stdout)
