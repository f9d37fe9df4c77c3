"""Stands in for Picamera2, with the rules of the real one that a caller can get wrong."""

import os
import time

import cv2
import numpy as np

from recognd.demo.clip import Appearance, compose
from tests.support import ANN

SCENE = list(compose([Appearance(ANN, 1, 0, 1, from_x=320, to_x=320)], seconds=1, rate=7))
"""In blue-green-red order, on a bluish wall."""
CHANNELS_IN_MEMORY = {"RGB888": [0, 1, 2], "BGR888": [2, 1, 0], "XBGR8888": [2, 1, 0, 0]}
BUFFERS = 6

acquired = {}
ever_made = []
"""The real camera manager holds on to those that failed, so nothing collects them."""


def mode(size, fps, crop):
    return {"size": size, "fps": fps, "crop_limits": crop, "bit_depth": 10}


class Picamera2:
    sensor_modes = (  # those of Camera Module 2
        mode((640, 480), 103.33, (1000, 752, 1280, 960)),
        mode((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        mode((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        mode((3280, 2464), 21.19, (0, 0, 3280, 2464)),
    )

    @staticmethod
    def global_camera_info():
        return [{"Model": "imx219", "Num": 0}]

    def __init__(self, camera_num=0):
        reader, self.notifyme_w = os.pipe()
        self.notifymeread, self.is_open = os.fdopen(reader, "rb"), False
        ever_made.append(self)
        if camera_num in acquired:
            busy = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from busy
        acquired[camera_num], self.is_open = self, True
        self.number, self.lent, self.frames = camera_num, 0, 0
        self.started = self.unplugged = self.job_pending = False

    def create_video_configuration(self, main, sensor, controls):
        main = {"format": "XBGR8888", "size": (1280, 720)} | main
        return {"main": main, "sensor": sensor, "controls": controls}

    def configure(self, configuration):
        if max(configuration["main"]["size"]) > 4608:
            raise RuntimeError("Configuration failed")
        self.configuration = configuration

    def start(self):
        self.started = True

    def capture_request(self, wait=None):
        if self.unplugged or not self.started or self.lent == BUFFERS:
            assert type(wait) in (int, float), "this would wait for ever"
            self.job_pending = True
            raise TimeoutError
        time.sleep(self.configuration["controls"]["FrameDurationLimits"][0] / 1e6)
        self.lent += 1
        self.frames += 1
        return CompletedRequest(self)

    def cancel_all_and_flush(self):
        self.job_pending = False

    def close(self):
        if not self.is_open:
            return
        self.is_open = False
        self.notifymeread.close()
        os.close(self.notifyme_w)
        assert not self.job_pending, "this would wait for ever"
        assert not self.lent
        del acquired[self.number]


class CompletedRequest:
    def __init__(self, camera):
        self.camera = camera

    def make_array(self, name):
        stream = self.camera.configuration[name]
        frame = cv2.resize(SCENE[self.camera.frames % len(SCENE)], stream["size"])
        return np.ascontiguousarray(frame[..., CHANNELS_IN_MEMORY[stream["format"]]])

    def release(self):
        self.camera.lent -= 1
        del self.camera
