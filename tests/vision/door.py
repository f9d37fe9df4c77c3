"""A recogniser that knows Ann and Bob, to put frames and files through."""

from contextlib import closing

from recognd import settings
from recognd.capture.sources import open_source
from recognd.engine.cameras import doze_of, pipeline_of
from recognd.engine.replay import replay
from recognd.protocol.events import CameraState, Departure, Identity
from recognd.protocol.person import Person
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB


class Door:
    def __init__(self, folder, models):
        config = folder / "recognd.toml"
        config.write_text(f'state_dir = "state"\nmodels_dir = "{models}"')
        self.stages = stages = Stages(load_settings(config))
        self.matcher = Matcher(stages.members, 0.001)
        for name, person in {"Ann": ANN, "Bob": BOB}.items():
            faces = [stages.finder.in_photo(sample_photo(person, n))[0].pixels for n in range(1, 6)]
            self.matcher.put(Person(name.lower(), name), stages.extract(faces))

    def pipeline(self, **options):
        return pipeline_of("door", settings.Camera(source=0, **options), self.stages, self.matcher)

    def replay(self, source, **options):
        camera = settings.Camera(source=str(source), **options)
        doze = doze_of(camera)
        with closing(open_source(camera, doze)) as feed:
            return list(replay(feed, self.pipeline(**options), doze=doze))


def feed(pipeline, frames, rate, start=0, end=True):
    events = []
    for index, frame in enumerate(frames):
        if (time := start + index / rate) >= pipeline.next_look:
            events += pipeline.process(frame, time)
    return events + (pipeline.interrupt(CameraState.OFFLINE, time) if end else [])


def story(events):
    kinds = {Identity: "+", Departure: "-"}
    return [kinds[type(e)] + (e.name or e.verdict) for e in events if type(e) in kinds]
