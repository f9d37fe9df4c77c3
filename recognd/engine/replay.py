"""Running a pipeline over a video file, as fast as it can be decoded."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from recognd.capture.sources import VideoFile
from recognd.engine.envelope import Envelope
from recognd.gallery.templates import Progress, read_matcher
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import CameraState, Event
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.settings import Settings


def replay_file(
    settings: Settings, path: Path, progress: Callable[[str], Progress]
) -> Iterator[Event]:
    """Yield what the daemon would publish. It needs no lock, and leaves the gallery as it is."""
    with closing(VideoFile(path)) as video:
        stages, envelope = Stages(settings), Envelope(settings.device)
        pipeline = Pipeline(
            "replay", stages, read_matcher(stages, progress("rebuilding templates"))
        )
        played, length = progress("seconds replayed"), round(video.frames * video.interval)
        for event in replay(video, pipeline, lambda: played(int(video.time), length)):
            played(length, length)  # clears the bar, for the event to be printed
            yield envelope.wrap(event, event.time)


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
