"""What a camera sees now, or is handed."""

import time

from recognd.capture.correction import Correction
from recognd.capture.pictures import frame_picture
from recognd.engine.cameras import zone_of
from recognd.engine.core import Engine
from recognd.engine.handlers.faces import pixels_of
from recognd.engine.routes import Needs, answers
from recognd.engine.station import PushStation, Station
from recognd.protocol.cameras import Arrivals, FaceInView, Preview, Snapshot, Still, Submit, View
from recognd.protocol.errors import RecogndError
from recognd.protocol.requests import Picture
from recognd.recognition.stills import Moment
from recognd.vision.geometry import fitted
from recognd.vision.portrait import encode_jpeg

PREVIEW_QUALITY = 75


@answers(Needs.LIVE)
def snapshot(engine: Engine, request: Snapshot) -> Still:
    return Still(Picture(**frame_picture(engine.live.station(request.camera).frame)))


@answers(Needs.LIVE)
def preview(engine: Engine, request: Preview) -> View:
    station = engine.live.station(request.camera)
    frame = station.frame
    jpeg = encode_jpeg(fitted(frame, request.width), PREVIEW_QUALITY)
    return View(jpeg, frame.shape[1], frame.shape[0], _faces_in_view(station))


@answers(Needs.STILLS)
def submit(engine: Engine, request: Submit) -> Arrivals:
    """The faces are found and extracted here, so that the other cameras go on meanwhile."""
    live, started = engine.live, time.monotonic()
    station, recogniser = live.ask(lambda: (live.station(request.camera), live.recogniser))
    if not isinstance(station, PushStation):
        raise RecogndError(f'camera {request.camera} takes no stills: its source is not "push"')
    options = station.options
    stills = [Correction.of(options).apply(pixels_of(picture)) for picture in request.pictures]
    moment = Moment(
        request.camera, started, recogniser.stages, recogniser.matcher, options.liveness
    )
    for still in stills:
        moment.add(still, zone_of(options), options.smallest_face)

    def announce() -> Arrivals:
        live.publish(station.admit(moment, stills, started))
        return Arrivals(_faces_in_view(station))

    return live.ask(announce)


def _faces_in_view(station: Station) -> list[FaceInView]:
    visits = station.pipeline.visits_in_view
    return [
        FaceInView(**vars(visit.sighting()), skipped=visit.skipped, flaw=visit.flaw)
        for visit in visits
    ]
