"""The entities that Home Assistant is told of, as configuration messages by their topic."""

import json
from importlib.metadata import version

from recognd.bridges.mqtt.pictures import SLOTS
from recognd.bridges.mqtt.topics import PICTURE, VISIT, Topics, slug
from recognd.protocol.events import CameraState

EXPIRY = 20
"""Seconds for which a state is believed: a broker that loses power sends no last will."""


class Discovery:
    def __init__(self, topics: Topics, device: str, pictures: bool) -> None:
        self._topics, self._pictures = topics, pictures
        origin = {"name": "recognd", "sw_version": version("recognd")}
        self._shared = {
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
        place = self._topics.camera(camera)
        visitor = self._image(f"visitor_{slug(camera)}", place, name=f"{camera} visitor")
        return health | last_identity | visitor

    def slots(self) -> dict[str, str]:
        """An automation finds a visit's own picture among these by their attribute `visit`."""
        configs: dict[str, str] = {}
        for number in SLOTS:
            configs |= self._image(
                f"slot_{number}",
                self._topics.slot(number),
                name=f"Recent visitor {number}",
                entity_category="diagnostic",
                json_attributes_topic=self._topics.slot(number) + VISIT,
                json_attributes_template="{{ {'visit': value} | tojson }}",
            )
        return configs

    def _image(self, entity: str, place: str, **options: object) -> dict[str, str]:
        if not self._pictures:
            return {}
        filled = {
            "topic": place + VISIT,
            "value_template": "{{ 'online' if value else 'offline' }}",
        }
        return self._entity(
            "image",
            entity,
            image_topic=place + PICTURE,
            content_type="image/jpeg",
            availability=[{"topic": self._topics.status}, filled],
            availability_mode="all",
            **options,
        )

    def _entity(self, component: str, entity: str, **options: object) -> dict[str, str]:
        config = {"unique_id": f"{self._topics.node}/{entity}", **options, **self._shared}
        if "availability" not in options:
            config["availability_topic"] = self._topics.status
        return {self._topics.config(component, entity): json.dumps(config)}
