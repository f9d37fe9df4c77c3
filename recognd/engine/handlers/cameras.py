"""What a camera sees now."""

from recognd.capture.pictures import fitted, frame_picture
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.protocol.cameras import FaceInView, Preview, Snapshot, Still, View
from recognd.protocol.requests import Picture
from recognd.vision.portrait import encode_jpeg

PREVIEW_QUALITY = 75


@answers(Needs.LIVE)
def snapshot(engine: Engine, request: Snapshot) -> Still:
    return Still(Picture(**frame_picture(engine.live.station(request.camera).frame)))


@answers(Needs.LIVE)
def preview(engine: Engine, request: Preview) -> View:
    station = engine.live.station(request.camera)
    frame, visits = station.frame, station.pipeline.visits_in_view
    faces = [FaceInView(**vars(visit.sighting()), skipped=visit.flaw) for visit in visits]
    jpeg = encode_jpeg(fitted(frame, request.width), PREVIEW_QUALITY)
    return View(jpeg, frame.shape[1], frame.shape[0], faces)
