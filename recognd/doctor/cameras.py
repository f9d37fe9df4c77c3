"""Whether frames arrive, and whether the faces in them are good enough."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping

from recognd.capture.addresses import shown
from recognd.capture.camera import Camera
from recognd.capture.feed import SECONDS_TO_ANSWER
from recognd.doctor import mounting
from recognd.doctor.findings import Finding, hint, ok, problem
from recognd.engine.cameras import source_opener
from recognd.engine.station import dozing_of
from recognd.host.loader import load_plugins
from recognd.protocol.doubts import ADVICE
from recognd.protocol.errors import RecogndError
from recognd.protocol.status import CameraStatus
from recognd.settings import Settings
from recognd.vision.finder import Finder

SECONDS_FOR_KEY_FRAMES = 4.5
"""Enough for two at the longest interval that cameras usually come set to."""
MOSTLY_SKIPPED = 0.5

NO_CAMERA = problem(
    "cameras", "none is set up", "Add a [cameras.NAME] table, and run `recognd reload`."
)
STATE_ADVICE = {
    "dark": "Light the scene, or uncover the lens.",
    "stalled": "Its picture has frozen. Restart the camera; recognd reconnects by itself.",
}


def examine_running(settings: Settings, cameras: Mapping[str, CameraStatus]) -> Iterator[Finding]:
    sources = {name: shown(camera.source) for name, camera in settings.cameras.items()}
    if sources != {name: camera.source for name, camera in cameras.items()}:
        fact = "the daemon's cameras are not those in the settings"
        yield problem("cameras", fact, "Run `recognd reload`.")
    elif not cameras:
        yield NO_CAMERA
    for name, camera in cameras.items():
        topic, state = f"camera {name}", camera.state
        if state == "online":
            yield ok(topic, f"online; {camera.frames} frames from {camera.source}")
        else:
            fact = f"{state}: {camera.problem}" if camera.problem else state
            yield problem(topic, fact, STATE_ADVICE.get(state) or _advice(camera.source, fact))
        if state == "online" or camera.usable or camera.skipped:
            yield faces(topic, camera.usable, camera.skipped)
        if camera.advice:
            reasons = "; ".join(f"{visits} times: {why}" for why, visits in camera.unsure.items())
            yield hint(topic, f"unsure {reasons}".replace(" 1 times", " once"), camera.advice)
        if camera.unserved:
            fact = f"{camera.unserved} smaller faces in view are too many to be served"
            yield hint(topic, fact, "Narrow the view with zone, or raise smallest_face.")
        if camera.fixtures:
            fact = "a face in view never moves, and is taken for a picture"
            yield hint(topic, fact, "Cover it with ignore, or it is a visitor after each restart.")
        if name in settings.cameras:
            yield from mounting.dozing(name, settings.cameras[name], camera.dozing, observed=True)
    yield from mounting.misshapen_while_running(settings, cameras)


def examine_stopped(settings: Settings, finder: Finder | None) -> Iterator[Finding]:
    """Open every camera at once, as this account rather than the service's."""
    if not settings.cameras:
        yield NO_CAMERA
    plugins, opened = load_plugins(), []
    for name, options in settings.cameras.items():
        if options.is_push:
            yield ok(f"camera {name}", "takes stills from `recognd submit`")
            continue
        try:
            opened.append(
                Camera(name, options, source_opener(settings, plugins, name), lambda: None)
            )
        except RecogndError as error:
            yield problem(f"camera {name}", str(error), f"Mend [cameras.{name}] in the settings.")
    started = time.monotonic()
    for camera in opened:
        _wait(camera, started)
        frame = camera.take()
        camera.stop()
        topic, source = f"camera {camera.name}", shown(camera.options.source)
        if frame:
            yield ok(topic, f"{source} gives frames")
            if finder:
                yield from mounting.misshapen(camera.name, camera.options, finder, frame.pixels)
            yield from mounting.dozing(camera.name, camera.options, dozing_of(camera))
        else:
            fact = camera.problem or f"no frame from {source} in {SECONDS_TO_ANSWER:.0f} s"
            yield problem(topic, fact, _advice(source, fact))
    for camera in opened:  # a thread left inside FFmpeg would abort the exit
        camera.join(SECONDS_TO_ANSWER)


def _wait(camera: Camera, started: float) -> None:
    """Wait for a frame, and then a little for the key frames that tell what dozing would do."""
    while not camera.problem:
        keys, waited = camera.key_frames, time.monotonic() - started
        measured = keys is None or keys.interval or waited > SECONDS_FOR_KEY_FRAMES
        if (camera.frames and measured) or waited > SECONDS_TO_ANSWER:
            return
        time.sleep(0.05)


def faces(topic: str, usable: int, skipped: Mapping[str, int]) -> Finding:
    """The counts are of sightings since the daemon started, several for each visit."""
    flaws = Counter(skipped)
    seen = usable + flaws.total()
    if not seen:
        advice = "Face it from a metre away. If faces are small in its view, lower smallest_face."
        return hint(topic, "no face has been seen", advice)
    reasons = ", ".join(f"{number} {flaw}" for flaw, number in flaws.most_common())
    fact = f"{usable} of {seen} faces were usable" + (f"; skipped: {reasons}" if flaws else "")
    if flaws.total() <= MOSTLY_SKIPPED * seen:
        return ok(topic, fact)
    advice = ADVICE[flaws.most_common(1)[0][0]]
    return (hint if usable else problem)(topic, fact, advice)


def _advice(source: str, fact: str) -> str:
    if "key frame" in fact:
        return "Set the camera to a key frame every 1 or 2 s, and turn off its smart codec."
    if "://" in source:
        return "Check that the camera is on, and try its address in a video player."
    if "no permission" in fact:
        return "Give the daemon's account access to it; for a camera, that is the group video."
    if "does not exist" in fact and os.path.lexists(source):
        return "The service cannot see /home or /tmp. Move the file, to /srv for instance."
    if source.isdecimal() or source.startswith("/dev/"):
        return "Plug it in, close other programs that use it, and see `ls /dev/v4l/by-id`."
    return "Check the camera's source in the settings. A video file plays once, unless loop = true."
