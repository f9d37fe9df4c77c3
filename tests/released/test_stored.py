"""What version 0.1.0 itself writes opens whole."""

from recognd.gallery.store import Gallery
from tests.gallery.helpers import named, query
from tests.support import ANN


def run_released(home, release, *arguments):
    env = {"PYTHONPATH": f"{release}:{release}/plugins", "PYTHONSAFEPATH": "1"}
    return home.run(*arguments, env=env)


def contents(home):
    gallery = Gallery(home.state_dir / "gallery.db", writable=False)
    return [gallery.photo(photo) for (photo,) in query(home, "SELECT id FROM photos")]


def test_its_gallery_and_its_export(home, release, request):
    run_released(home, release, "enroll", "Zoë", home.photo(ANN, 1), home.photo(ANN, 2))
    run_released(home, release, "export", backup := home.folder / "backup.db")
    written = contents(home)
    assert [person.name for person, _ in written] == ["Zoë"] * 2

    control = request.getfixturevalue("control")
    assert named(control, ANN) == "Zoë"
    control.forget("Zoë")
    home.run("import", backup)
    assert contents(home) == written


def test_its_scaffolded_plugin(home, release):
    run_released(home, release, "plugins", "new", "early", "--dir", home.folder / "early")
    source = home.folder / "early/src/recognd_early/__init__.py"
    home.install_plugin("recognd_early", source.read_text())
    assert "rank-1" in home.run("plugins", "check", "early").stdout
