import time

import numpy as np

from recognd import settings
from recognd.capture import camera
from recognd.plugin import Source
from tests.support import wait_for


class Stream(Source):
    def __init__(self, decodes):
        self.decodes = decodes

    def grab(self):
        time.sleep(0.01)
        return True

    def retrieve(self):
        return np.zeros((8, 8, 3), np.uint8) if self.decodes else None

    def close(self):
        pass


def test_a_stream_that_grabs_but_never_decodes_is_opened_again(monkeypatch):
    monkeypatch.setattr(camera, "REOPEN_AFTER", 0.1)
    streams = iter([Stream(decodes=False), Stream(decodes=True)])
    door = camera.Camera("door", settings.Camera(source=0), lambda: next(streams), lambda: None)
    try:
        assert wait_for(door.take).pixels.shape == (8, 8, 3)
    finally:
        door.stop()
