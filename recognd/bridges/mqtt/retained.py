"""Keeping the broker's retained messages equal to what they should be."""

from collections.abc import Mapping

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

    def update_some(self, wanted: Mapping[str, bytes], ending: str) -> None:
        """Of the topics with this ending, keep only those that are wanted."""
        others = {topic: REMOVED for topic in self._sent if topic.endswith(ending)}
        self.update({**others, **wanted}, remove_others=False)

    def update(self, wanted: Mapping[str, str | bytes], *, remove_others: bool) -> None:
        others = dict.fromkeys(self._sent, REMOVED) if remove_others else {}
        for topic, payload in {**others, **wanted}.items():
            if self._sent.get(topic) != payload:
                self._sent[topic] = payload
                self._broker.publish(topic, payload, retain=True)
