"""The loader, with throwaway plugins and real entry points."""

import json
from types import SimpleNamespace

import pytest

from recognd.host.loader import Plugins, load_plugins
from recognd.plugin import Detector, Extractor, Options, hookimpl
from recognd.protocol.errors import RecogndError

WORKING = """
from recognd.plugin import Extractor, Unavailable, hookimpl

class Thumbnail(Extractor):
    name = __name__

    def extract(self, faces):
        return faces[:, ::8, ::8, 1].reshape(len(faces), -1)

@hookimpl
def recognd_extractors():
    return [Thumbnail]
"""
BROKEN = {
    "missing": ("import no_such_library", "No module named 'no_such_library'"),
    "garbled": ("def (", "SyntaxError"),
    "quitter": ("raise SystemExit(3)", "SystemExit"),
    "future": (WORKING + "RECOGND_API = 2", "written for plugin API 2, and this recognd has API 1"),
    "unmarked": (WORKING.replace("@hookimpl", ""), "offers nothing"),
    "misspelt": (WORKING.replace("_extractors", "_extractor"), "unknown hook 'recognd_extractor'"),
    "curious": (WORKING.replace("extractors()", "extractors(settings)"), "settings"),
    "eager": (WORKING.replace("[Thumbnail]", "[Thumbnail(None)]"), "not a subclass of Extractor"),
    "nameless": (WORKING.replace("name = __name__", ""), "needs a `name`"),
    "climber": (WORKING.replace("__name__", "'../x'"), "needs a `name`"),
    "twins": (WORKING.replace("[Thumbnail]", "[Thumbnail] * 2"), "already taken by twins"),
    "aaa_usurper": (WORKING.replace("__name__", "'lfa'"), "already taken by recognd"),
    "loose": (WORKING + "Thumbnail.options = dict", "must be a subclass of Options"),
}


def test_broken_plugins_are_listed_with_their_reasons_and_the_rest_load(home):
    for name, (source, _) in BROKEN.items():
        home.install_plugin(name, source)
    home.install_plugin("chatty", WORKING + "print('loading')")
    refusal = "def refuse(self, context):\n    print('hello')\n    raise Unavailable('no model')\n"
    home.install_plugin("modelless", WORKING + refusal + "Thumbnail.__init__ = refuse")

    listed = {plugin["name"]: plugin for plugin in listing(home)}
    for name, (_, reason) in (BROKEN | {"modelless": (None, "no model")}).items():
        assert listed[name]["state"] == "unusable"
        assert reason in listed[name]["reason"] and "\n" not in listed[name]["reason"]
        assert (listed[name]["origin"], listed[name]["version"]) == (name, "1.0")
    assert (listed["chatty"]["kind"], listed["chatty"]["state"]) == ("extractor", "uncalibrated")
    for name in ("haar", "fpca", "lfa"):
        assert (listed[name]["origin"], listed[name]["state"]) == ("recognd", "ready")
    assert "models fetch" in listed["yunet"]["reason"]

    table = home.run("plugins", "list").stdout
    assert all(reason in table for _, reason in BROKEN.values())
    assert "plugin API 2" in home.run("plugins", "check", "future", status=1).stderr


def test_listing_works_when_the_settings_ask_for_an_unusable_plugin(home):
    home.configure("""
        [recognition]
        detector = "yunet"
        extractors = ["onnx"]
        [plugins.onnx]
        model = "absent.onnx"
    """)
    listed = {plugin["name"]: plugin for plugin in listing(home)}
    assert "absent.onnx" in listed["onnx"]["reason"]
    assert (listed["yunet"]["state"], listed["lfa"]["state"]) == ("unusable", "ready")


def test_a_plugin_that_fails_half_way_offers_nothing():
    class Good(Extractor):
        name = "good"

    plugin = SimpleNamespace(
        recognd_extractors=hookimpl(lambda: [Good]), recognd_sources=hookimpl(lambda: [Good])
    )
    plugins = Plugins()
    with pytest.raises(RecogndError, match="not a subclass of Source"):
        plugins.register(plugin)
    assert plugins.factories == []


def test_two_kinds_share_a_name_only_with_their_options():
    class Sized(Options):
        side: int = 1

    class Vectors(Extractor):
        name = "pair"

    class Boxes(Detector):
        name = "pair"

    plugin = SimpleNamespace(
        recognd_extractors=hookimpl(lambda: [Vectors]), recognd_detectors=hookimpl(lambda: [Boxes])
    )
    Plugins().register(plugin)
    Boxes.options = Sized
    with pytest.raises(RecogndError, match="'pair' is already taken"):
        Plugins().register(plugin)


def test_an_unknown_name_gets_the_nearest():
    plugins = load_plugins()
    with pytest.raises(RecogndError, match="did you mean 'fpca'"):
        plugins.choose(Extractor, "fcpa")


def listing(home):
    return map(json.loads, home.run("plugins", "list", "--json").stdout.splitlines())
