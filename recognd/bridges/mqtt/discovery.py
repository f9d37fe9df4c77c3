"""The entities that Home Assistant is told of, as configuration messages by their topic."""

import json
from importlib.metadata import version

from recognd.bridges.mqtt.topics import Topics, slug
from recognd.protocol.events import CameraState

EXPIRY = 20
"""Seconds for which a state is believed: a broker that loses power sends no last will."""


class Discovery:
    def __init__(self, topics: Topics, device: str, pictures: bool) -> None:
        self._topics, self._pictures = topics, pictures
        origin = {"name": "recognd", "sw_version": version("recognd")}
        self._shared = {
            "availability_topic": topics.status,
            "origin": origin,
            "device": origin | {"identifiers": [topics.node], "name": device, "model": "recognd"},
        }

    def person(self, person: str, name: str) -> dict[str, str]:
        return self._entity(
            "binary_sensor",
            f"person_{slug(person)}",
            name=name,
            device_class="occupancy",
            state_topic=self._topics.presence,
            value_template=f"{{{{ 'ON' if '{slug(person)}' in value_json.people else 'OFF' }}}}",
            expire_after=EXPIRY,
        )

    def stranger(self) -> dict[str, str]:
        verdicts = "value_json.visits | map(attribute='verdict') | list"
        return self._entity(
            "binary_sensor",
            "stranger",
            name="Stranger",
            device_class="occupancy",
            icon="mdi:account-question",
            state_topic=self._topics.presence,
            value_template=f"{{{{ 'ON' if 'stranger' in ({verdicts}) else 'OFF' }}}}",
            expire_after=EXPIRY,
        )

    def camera(self, camera: str) -> dict[str, str]:
        health = self._entity(
            "sensor",
            f"camera_{slug(camera)}",
            name=f"{camera} camera",
            device_class="enum",
            options=list(CameraState),
            entity_category="diagnostic",
            icon="mdi:cctv",
            state_topic=self._topics.camera_state(camera),
            expire_after=EXPIRY,
        )
        last_identity = self._entity(
            "sensor",
            f"identity_{slug(camera)}",
            name=f"{camera} last identity",
            icon="mdi:face-recognition",
            state_topic=self._topics.last_identity(camera),
            value_template="{{ 'spoof' if value_json.liveness == 'spoof' "
            "else value_json.name or value_json.verdict }}",
            json_attributes_topic=self._topics.last_identity(camera),
        )
        visitor = self._entity(
            "image",
            f"visitor_{slug(camera)}",
            name=f"{camera} visitor",
            image_topic=self._topics.picture(camera),
            content_type="image/jpeg",
        )
        return health | last_identity | (visitor if self._pictures else {})

    def _entity(self, component: str, entity: str, **options: object) -> dict[str, str]:
        config = {"unique_id": f"{self._topics.node}/{entity}", **options, **self._shared}
        return {self._topics.config(component, entity): json.dumps(config)}
