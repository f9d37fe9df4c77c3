"""What each bridge that the settings mention checks as it starts. Nothing is connected to."""

from typing import TypeVar

from msgspec.structs import replace

from recognd.bridges.webhooks.main import receivers_of
from recognd.bridges.webhooks.signing import new_secret
from recognd.protocol.errors import RecogndError
from recognd.settings import Fleet, Mqtt, Settings, Web, Webhook
from recognd.settings.file import read_credential

Options = TypeVar("Options", Fleet, Mqtt, Webhook)


def check_bridges(settings: Settings) -> list[str]:
    """Raise the first refusal. Return the credentials that cannot be read outside their units."""
    unread: list[str] = []

    def readable(options: Options, key: str) -> Options:
        if credential := getattr(options, f"{key}_credential"):
            try:
                read_credential(credential)
            except RecogndError:
                unread.append(credential)
                return replace(options, **{key: new_secret(), f"{key}_credential": None})
        return options

    webhooks = {name: readable(options, "secret") for name, options in settings.webhooks.items()}
    receivers_of(replace(settings, webhooks=webhooks))
    # Each import below needs an extra.
    if settings.mqtt != Mqtt():
        from recognd.bridges.mqtt.broker import Broker
        from recognd.bridges.mqtt.topics import Topics

        Broker(readable(settings.mqtt, "password"), Topics(settings.mqtt, settings.device))
    if settings.fleet.url:
        from recognd.fleet.connection import check

        check(readable(settings.fleet, "password"))
    if settings.web != Web():
        try:
            from recognd.bridges.web.server import listen
        except ModuleNotFoundError:
            raise RecogndError("web: install recognd with its `web` extra") from None

        listen(settings.web.host, 0).close()  # a running console holds the port itself
    return unread
