"""The steps of an enrolment that both APIs take. They block, so they belong in a lane."""

from typing import Any

from recognd.capture.pictures import pictures_of
from recognd.client import Control, RecogndError
from recognd.protocol.faces import Added, Crops, EnrollCrops
from recognd.protocol.requests import Picture


def pictures_in(photo: bytes) -> list[Picture]:
    return [Picture(**picture) for picture in pictures_of(photo)]


def enroll_crops(control: Control, crops: Crops, **fields: Any) -> Added:
    [outcome] = control.ask(EnrollCrops(files=[crops], **fields)).files
    if "error" in outcome:
        raise RecogndError.from_reply(outcome)
    return Added(**outcome)
