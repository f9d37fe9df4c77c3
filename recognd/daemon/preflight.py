"""Everything that would keep the daemon from starting, tried without starting or disturbing one."""

import socket
from contextlib import closing

import zmq

from recognd.daemon.folders import check_folders
from recognd.daemon.network import endpoint_of, listening
from recognd.engine.cameras import source_opener
from recognd.gallery.store import Gallery
from recognd.gallery.templates import require_networks
from recognd.protocol.person import Person
from recognd.recognition.stages import Stages
from recognd.settings import BadSetting, Settings


def check_all(settings: Settings, running: bool) -> Stages:
    """Raise the first refusal. No lock is taken, and no camera opened."""
    check_folders(settings)
    check_ports(settings, running)
    enrolled(settings)
    stages = usable_stages(settings)
    for camera in settings.cameras:
        source_opener(settings, stages.plugins, camera)
    return stages


def usable_stages(settings: Settings) -> Stages:
    stages = Stages(settings)
    if settings.gallery_file.exists():
        with closing(Gallery(settings.gallery_file, writable=False)) as gallery:
            require_networks(gallery, stages)
    return stages


def check_ports(settings: Settings, running: bool) -> None:
    """A running daemon holds its ports itself, so then they are not tried."""
    if (endpoint := endpoint_of(settings)) and not running:
        with zmq.Context() as context, listening(context.socket(zmq.PUB), endpoint):
            pass
    if (port := settings.metrics.port) is not None:
        from recognd.daemon.metrics import HOST  # refuses if its extra is not installed

        try:
            if not running:
                socket.create_server((HOST, port)).close()
        except OSError as error:
            raise BadSetting("metrics.port", error.strerror or str(error)) from None


def enrolled(settings: Settings) -> list[tuple[Person, int]]:
    """Return everyone with their number of photos, having read the whole gallery for damage."""
    if not settings.gallery_file.exists():
        return []
    with closing(Gallery(settings.gallery_file, writable=False)) as gallery:
        gallery.check()
        return [(person, photos) for person, _, photos in gallery.people()]
