"""Keeping the broker's retained messages equal to what they should be."""

from collections.abc import Mapping, Sequence

from recognd.bridges.mqtt.broker import Broker

REMOVED = ""


class Retained:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._sent: dict[str, str | bytes | None] = {}
        """Every topic that has been ours, with its payload if that is known."""

    def found(self, topic: str) -> None:
        """Note a message that the broker holds, perhaps from an earlier run."""
        self._sent.setdefault(topic, None)

    def doubt(self) -> None:
        """Send everything again next time, removals too: Home Assistant may have missed them."""
        self._sent = dict.fromkeys(self._sent)

    def update_some(self, wanted: Mapping[str, str | bytes], endings: Sequence[str]) -> None:
        """Of the topics with these endings, remove the unwanted in that order; send the rest."""
        others = [topic for end in endings for topic in self._sent if topic.endswith(end)]
        unwanted = {topic: REMOVED for topic in others if topic not in wanted}
        self.update({**unwanted, **wanted}, remove_others=False)

    def update(self, wanted: Mapping[str, str | bytes], *, remove_others: bool) -> None:
        others = dict.fromkeys(self._sent, REMOVED) if remove_others else {}
        for topic, payload in {**others, **wanted}.items():
            if self._sent.get(topic) != payload:
                self._sent[topic] = payload
                self._broker.publish(topic, payload, retain=True)
