"""Why a verdict is `unsure`, and what would help."""

from enum import StrEnum


class Flaw(StrEnum):
    TOO_SMALL = "too small"
    CUT_OFF = "cut off"
    TURNED_AWAY = "turned away"
    TOO_DARK = "too dark"
    WASHED_OUT = "washed out"
    BLURRED = "blurred"
    UNCLEAR = "not clearly a face"
    ENLARGED = "scaled up or too soft"


class Doubt(StrEnum):
    NO_EVIDENCE = "too few usable faces, or no working extractor"
    UNFAMILIAR = "faces unlike those that the calibration saw"
    UNSUPPORTED = "the face stopped looking like the person who was named"
    SPOOF = "a picture of a face"
    NOT_LIVE = "not shown to be live"
    RIVALS = "like two enrolled people"
    TWICE = "another face in the picture was more like that person"
    WEAK = "too little like anyone for a name, too much for a stranger"


_FROM_THE_CAMERA = "`recognd enroll NAME --camera CAMERA`, or name one of their visits"
ADVICE: dict[str, str] = {
    Doubt.NO_EVIDENCE: "Aim the camera so that whole faces come closer than they do now.",
    Flaw.TOO_SMALL: "Come closer, or give the camera a higher resolution or a narrower view.",
    Flaw.CUT_OFF: "Aim the camera so that whole heads are in the picture.",
    Flaw.TURNED_AWAY: "Put the camera at eye height, where people walk towards it.",
    Flaw.TOO_DARK: "Light faces from the front, and keep windows and lamps out of the view.",
    Flaw.WASHED_OUT: "Lower the camera's exposure, or shade it from direct light.",
    Flaw.BLURRED: "Clean and focus the lens, and add light, which shortens the exposure.",
    Flaw.UNCLEAR: "Face the camera in good light, with nothing over your face.",
    Doubt.UNFAMILIAR: (
        "Something makes faces alike here: masks, hard light, infrared or a tilted camera. "
        "Light them evenly, and run `recognd models fetch` if you have not."
    ),
    Doubt.UNSUPPORTED: "If it was the same person, add photos of them from other angles.",
    Doubt.SPOOF: "If they were people, light the door better.",
    Doubt.NOT_LIVE: "Have people face the camera from nearer, in good light.",
    Doubt.RIVALS: "If those are one person, merge them; if not, add photos of both.",
    Doubt.TWICE: "If it was a mirror or a picture, cover it with `ignore`.",
    Doubt.WEAK: (
        f"If they were residents, add photos from the camera itself: {_FROM_THE_CAMERA}. "
        "Run `recognd models fetch` if you have not."
    ),
}
