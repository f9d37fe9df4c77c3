"""Every route under /v1."""

from functools import cache, partial

from starlette.applications import Starlette

from recognd.access.tokens import Scope
from recognd.bridges.web.api import enrolment, files, fleet, reports, roster
from recognd.bridges.web.api.openapi import describe
from recognd.bridges.web.api.operation import Body, Call, Operation
from recognd.bridges.web.bodies import MAX_UPLOAD_BYTES
from recognd.bridges.web.feed import Wanted
from recognd.bridges.web.messages import application, failure_reply
from recognd.bridges.web.services import Services
from recognd.protocol import audit, cameras, faces, history, people, status, visits
from recognd.protocol.attendance import Attendance, AttendancePage
from recognd.protocol.fleet import DeviceList, FleetHistory, FleetHistoryPage
from recognd.protocol.requests import Jpeg
from recognd.protocol.roster import Plan

IDENTIFY, EVENTS = [Scope.IDENTIFY], [Scope.EVENTS]
HISTORY, GALLERY = [Scope.HISTORY], [Scope.GALLERY]
PAGING = ["after", "limit"]


async def _identify(call: Call) -> object:
    daemon = call.services.daemon
    job = partial(daemon.control.identify, *call.photos, **call.fields)
    return {"faces": await daemon.photos.run(job)}


async def _submit(call: Call) -> object:
    daemon = call.services.daemon
    job = partial(daemon.control.submit, call.fields["camera"], *call.photos)
    return {"visits": await daemon.stills.run(job)}


async def _sign_out(call: Call) -> object:
    return call.services.sessions.sign_out(call.request)


async def _document(_: Call) -> object:
    return document()


# fmt: off
OPERATIONS = [
    Operation("identify", "POST /identify", IDENTIFY, "Say who is in a photo",
              faces.Identify, ["picture"], Body.PHOTO, _identify),

    Operation("get_status", "GET /status", EVENTS, "The daemon's health, and who is in view",
              status.Status),
    Operation("follow_events", "GET /events", EVENTS, "Events as they happen",
              Wanted, answer=reports.events, gives="text/event-stream"),
    Operation("get_overview", "GET /overview", EVENTS + HISTORY, "The status and recent visits",
              answer=reports.overview, gives=reports.Overview),

    Operation("list_cameras", "GET /cameras", EVENTS, "Each camera's health",
              answer=reports.cameras, gives=reports.CameraList),
    Operation("get_picture", "GET /cameras/{camera}/picture", EVENTS, "A camera's latest frame",
              cameras.Preview, answer=reports.picture, gives=Jpeg),
    Operation("get_preview", "GET /cameras/{camera}/preview", EVENTS,
              "A camera's latest frame, with the faces in it", cameras.Preview),
    Operation("submit_stills", "POST /cameras/{camera}/stills", IDENTIFY,
              "Hand stills of one moment to a push camera",
              cameras.Submit, ["pictures"], Body.PHOTOS, _submit),
    Operation("capture_faces", "POST /cameras/{camera}/capture", EVENTS + GALLERY,
              "Watch a camera for some seconds, and return the best faces. Stores nothing",
              cameras.Snapshot, answer=enrolment.capture, gives=faces.Crops),

    Operation("list_people", "GET /people", GALLERY, "Who is enrolled, by name", people.People),
    Operation("find_person", "GET /person", GALLERY, "Look a person up by name",
              people.Describe, ["person"]),
    Operation("enroll", "POST /people", GALLERY, "Enrol a photo under a name, which may be new",
              enrolment.Newcomer, ["person"], Body.PHOTO, enrolment.from_photo),
    Operation("get_person", "GET /people/{person}", GALLERY, "A person's name and attributes",
              people.Describe, ["name"]),
    Operation("edit_person", "PATCH /people/{person}", GALLERY, "Set a person's attributes",
              people.Edit, body=Body.JSON),
    Operation("forget_person", "DELETE /people/{person}", GALLERY,
              "Erase a person, with their photos and visits", people.Forget, ["name"]),
    Operation("rename_person", "POST /people/{person}/rename", GALLERY, "Give a person a new name",
              people.Rename, ["old"], Body.JSON),
    Operation("merge_person", "POST /people/{person}/merge", GALLERY, "Make two people one",
              people.Merge, body=Body.JSON),
    Operation("get_portrait", "GET /people/{person}/portrait", GALLERY, "A person's first photo",
              people.Describe, ["name", "removed"], answer=reports.portrait, gives=Jpeg),
    Operation("export_person", "GET /people/{person}/export", GALLERY + HISTORY,
              "All that is held on a person, as a ZIP file", people.Describe, ["name", "removed"],
              answer=files.person, gives="application/zip"),
    Operation("list_photos", "GET /people/{person}/photos", GALLERY, "A person's stored photos",
              people.Photos, ["name"]),
    Operation("add_photo", "POST /people/{person}/photos", GALLERY, "Enrol one more photo",
              faces.Enroll, ["name", "namesake", "pictures", "camera"], Body.PHOTO,
              enrolment.from_photo),
    Operation("enroll_capture", "POST /photos", GALLERY, "Enrol the faces that a capture returned",
              enrolment.Captured, body=Body.JSON, answer=enrolment.from_capture, gives=faces.Added,
              max_json_bytes=MAX_UPLOAD_BYTES),
    Operation("crop", "POST /faces", GALLERY, "The face in a photo, to enrol. Stores nothing",
              faces.Crop, ["pictures", "camera"], Body.PHOTO, enrolment.crop),
    Operation("enroll_faces", "POST /faces/enroll", GALLERY, "Enrol several, judged together",
              faces.EnrollCrops, body=Body.JSON, answer=enrolment.from_crops,
              max_json_bytes=MAX_UPLOAD_BYTES),
    Operation("match_roster", "POST /roster", GALLERY, "Make the gallery match a list",
              roster.Options, body=Body.FILE, answer=roster.match, gives=Plan),
    Operation("get_photo", "GET /photos/{photo}", GALLERY, "A stored photo", people.Photo),
    Operation("remove_photo", "DELETE /photos/{photo}", GALLERY, "Remove a stored photo",
              people.RemovePhoto),

    Operation("list_history", "GET /history", HISTORY, "Past visits", history.History),
    Operation("export_history", "GET /history.csv", HISTORY, "Past visits, for a spreadsheet",
              reports.HistoryInZone, PAGING, answer=reports.history_csv, gives="text/csv"),
    Operation("list_new_history", "GET /history/new", HISTORY,
              "The visits that have ended since a cursor", history.HistorySince),
    Operation("list_history_cameras", "GET /history/cameras", HISTORY,
              "The cameras that it has visits at", history.HistoryCameras),
    Operation("list_attendance", "GET /attendance", HISTORY, "Who was in on which day", Attendance),
    Operation("export_attendance", "GET /attendance.csv", HISTORY, "The same, for a spreadsheet",
              Attendance, ["after"], answer=reports.attendance_csv, gives="text/csv"),
    Operation("get_history_photo", "GET /history/{visit}/photo", HISTORY,
              "A past visit's face, if pictures are kept", visits.HistoryPhoto),
    Operation("get_visit_photo", "GET /visits/{visit}/photo", HISTORY,
              "An open or recent visit's face", visits.VisitorPhoto),
    Operation("enroll_visit", "POST /visits/{visit}/enroll", GALLERY, "Say who a visitor was",
              visits.EnrollVisit, body=Body.JSON),
    Operation("reject_visit", "POST /visits/{visit}/reject", GALLERY, "Say who a visitor was not",
              visits.RejectVisit, body=Body.JSON),
    Operation("undo_visit", "POST /visits/{visit}/undo", GALLERY, "Take back what was said",
              audit.UndoVisit),
    Operation("list_strangers", "GET /strangers", HISTORY, "Strangers who have come back",
              history.Strangers),
    Operation("get_stranger_photo", "GET /strangers/{visitor}/photo", HISTORY,
              "A returning stranger's face", history.StrangerPhoto),
    Operation("enroll_stranger", "POST /strangers/{visitor}/enroll", GALLERY,
              "Say who a returning stranger is", history.EnrollStranger, body=Body.JSON),

    Operation("list_changes", "GET /audit", GALLERY, "Who changed the gallery", audit.Audit),
    Operation("export_changes", "GET /audit.csv", GALLERY, "The same, for a spreadsheet",
              reports.AuditInZone, PAGING, answer=reports.audit_csv, gives="text/csv"),
    Operation("undo_change", "POST /audit/{change}/undo", GALLERY, "Take back a change",
              audit.Undo),
    Operation("get_backup", "GET /backup", [*Scope], "The whole state, as one file",
              answer=files.backup, gives="application/zip"),
    Operation("restore_backup", "POST /restore", [*Scope], "Check a backup, or make it the state",
              files.Restoring, body=Body.FILE, answer=files.restore, gives=audit.Contents),

    Operation("list_devices", "GET /fleet/devices", EVENTS, "Each device, as at its last contact",
              answer=fleet.devices, gives=DeviceList),
    Operation("list_fleet_history", "GET /fleet/history", HISTORY, "Past visits at every device",
              FleetHistory, answer=fleet.history, gives=FleetHistoryPage),
    Operation("export_fleet_history", "GET /fleet/history.csv", HISTORY,
              "Past visits at every device, for a spreadsheet",
              fleet.FleetHistoryInZone, PAGING, answer=fleet.spreadsheet, gives="text/csv"),
    Operation("list_fleet_attendance", "GET /fleet/attendance", HISTORY, "That at every device",
              Attendance, answer=fleet.attendance, gives=AttendancePage),
    Operation("export_fleet_attendance", "GET /fleet/attendance.csv", HISTORY,
              "The same, for a spreadsheet",
              Attendance, ["after"], answer=fleet.attendance_csv, gives="text/csv"),

    Operation("sign_out", "POST /sign-out", [], "End the console's login", answer=_sign_out),
    Operation("get_openapi", "GET /openapi.json", [], "This document",
              answer=_document, gives=dict),
]
# fmt: on


@cache
def document() -> dict[str, object]:
    return describe(OPERATIONS)


def create_api(services: Services) -> Starlette:
    endpoints = {each.route: partial(each.serve, services) for each in OPERATIONS}
    return application(endpoints, failure_reply)
