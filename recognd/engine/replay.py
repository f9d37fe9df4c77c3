"""Running a pipeline over a video file, as fast as it can be decoded."""

from collections.abc import Callable, Iterator

from recognd.capture.sources import VideoFile
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import CameraState, Event
from recognd.recognition.pipeline import Pipeline


def replay(
    video: VideoFile, pipeline: Pipeline, on_frame: Callable[[], None] = lambda: None
) -> Iterator[Event]:
    """Yield the events, with times in seconds into the video."""
    while video.grab():
        if video.time >= pipeline.next_look and (frame := video.retrieve()) is not None:
            yield from pipeline.process(frame, video.time)
        on_frame()
    if pipeline.state is None:
        raise RecogndError("the video has no frames that can be decoded")
    yield from pipeline.interrupt(CameraState.OFFLINE, video.time)
