"""Running a pipeline over a video file, as fast as it can be decoded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from recognd.capture.correction import Correction
from recognd.capture.feed import Doze, Feed
from recognd.capture.video import VideoFile
from recognd.engine.cameras import doze_of, pipeline_of, require_camera
from recognd.engine.envelope import Envelope
from recognd.gallery.templates import Progress, read_matcher
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import CameraState, Event
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.recognition.strangers import Strangers
from recognd.settings import Camera, Settings
from recognd.system.clock import DAY


def replay_file(
    settings: Settings, path: Path, progress: Callable[[str], Progress], camera: str | None = None
) -> Iterator[Event]:
    """Yield what the daemon would publish. It needs no lock, and leaves the gallery as it is."""
    if camera is not None:
        require_camera(camera, settings.cameras)
    options = settings.cameras[camera] if camera else plain_camera(path)
    doze = doze_of(options)
    with closing(VideoFile(path, options.decoder_threads, Correction.of(options), doze)) as video:
        stages, envelope = Stages(settings), Envelope(settings.device)
        matcher = read_matcher(stages, progress("rebuilding templates"))
        strangers = Strangers()
        strangers.adopt(stages.members, settings.history.days * DAY)
        pipeline = pipeline_of(camera or "replay", options, stages, matcher, strangers)
        played, length = progress("seconds replayed"), round(video.seconds)
        for event in replay(video, pipeline, lambda: played(int(video.time), length), doze):
            played(length, length)  # clears the bar, for the event to be printed
            yield envelope.wrap(event, event.time)


def plain_camera(path: Path) -> Camera:
    """The options for a file that belongs to none of the cameras."""
    return Camera(source=str(path), liveness="off")


def replay(
    video: Feed,
    pipeline: Pipeline,
    on_frame: Callable[[], None] = lambda: None,
    doze: Doze | None = None,
) -> Iterator[Event]:
    """Yield the events, with times in seconds into the video. `doze` is the video's own."""
    return replay_together(video, [pipeline], on_frame, doze)


def replay_together(
    video: Feed,
    pipelines: Sequence[Pipeline],
    on_frame: Callable[[], None] = lambda: None,
    doze: Doze | None = None,
) -> Iterator[Event]:
    """Decode once for several pipelines. Each gets the frames that it would have got alone."""
    decoded = False
    while video.grab():
        due = [pipeline for pipeline in pipelines if video.time >= pipeline.next_look]
        if due and (frame := video.retrieve()) is not None:
            decoded = True
            for pipeline in due:
                yield from pipeline.process(frame, video.time)
            if doze:
                doze.quiet = all(pipeline.is_quiet for pipeline in pipelines)
        on_frame()
    if not decoded:
        raise RecogndError("the video has no frames that can be decoded")
    for pipeline in pipelines:
        yield from pipeline.interrupt(CameraState.OFFLINE, video.time)
