import pytest

from recognd import settings
from recognd.capture.addresses import shown, without_secrets
from recognd.capture.sources import open_source
from recognd.host.guard import GuardedSource
from recognd.plugin import Context, Source
from recognd.protocol.errors import PluginFault, Unavailable

WITHOUT_SCHEME = [
    "ann:Zq7@cam/a",
    "//ann:Zq7@cam/a",
    "cam/user=ann&password=Zq7",
    "/etc/recognd/cam/video.cgi?Zq7",
    "opencv:ann:Zq7@cam/a",
    "opencv:rtspsrc user-pw=Zq7 location=rtsp://cam/a ! appsink",
]


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://ann:Zq7@cam/a",
        "rtsp://ann:77/Zq7@cam/a",
        "http://cam/user=ann&password=Zq7",
        "http://cam?password=a@Zq7",
        "plugin:rtsp://ann:Zq7@cam/a",
        "plugin:ann:Zq7@cam/a",
        *WITHOUT_SCHEME,
    ],
)
def test_a_source_is_shown_without_its_secrets(source):
    assert "7" not in shown(source)


@pytest.mark.parametrize("source", ["picamera:0", "/dev/video0", "/srv/a:b.mp4", "push"])
def test_a_source_that_can_hold_no_secret_is_shown_whole(source):
    assert shown(source) == source


@pytest.mark.parametrize("source", WITHOUT_SCHEME)
def test_the_failure_of_an_address_without_a_scheme_holds_no_password(source, capfd):
    with pytest.raises(Unavailable) as failure:
        open_source(settings.Camera(source=source))
    assert "Zq7" not in str(failure.value) + str(capfd.readouterr())


@pytest.mark.parametrize(
    ("address", "told"), [("rtsp://ann:Zq7@cam/a", "rtsp://cam"), ("ann:Zq7@cam/a", r"ann:\.\.\.")]
)
def test_a_source_plugin_cannot_put_a_password_in_its_errors(address, told):
    class Talkative(Source):
        name = "talkative"
        grab = retrieve = close = None

        def __init__(self, context, address):
            raise OSError(f"{address} refused Zq7")

    camera = settings.Camera(source=f"talkative:{address}")
    with pytest.raises(PluginFault, match=rf"talkative failed: OSError: {told} refused \*\*\*$"):
        GuardedSource(Talkative, Context(), address, lambda text: without_secrets(text, camera))
