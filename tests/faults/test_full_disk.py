"""Whatever takes a right away holds on a full disk."""

import pytest

from recognd.access.login import Login
from recognd.access.tokens import Scope, Tokens
from recognd.client import RecogndError
from tests.gallery.helpers import counts, enroll, named, no_room_for
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, program, wait_for


@pytest.fixture
def daemon(home):
    home.configure(DOORS + "[history]\npictures = true\n")
    daemon = home.start()
    for name, person in (("Annabel", ANN), ("Bob", BOB)):
        enroll(home.control, name, person)
        come(home, person)
    assert who_came(home) == ["Annabel", "Bob"]
    return daemon


def without_room(home):
    home.command = [program("prlimit"), "--fsize=0:", *home.command]


def is_erased(home):
    markers = list(home.state_dir.glob("*forgotten*"))
    return not (holds(home, b"Annabel") or markers or home.control.status()["erasure_problem"])


def test_forgetting_takes_effect_at_once_and_is_finished_when_there_is_room(home, daemon):
    listener, control = home.listen(), home.control
    hers = next(control.history())["visit"]
    with no_room_for(daemon):
        assert "still on the disk" in home.run("forget", "Annabel", "--yes").stderr
        listener.until("gallery", action="forgotten")
        assert (named(control, ANN), named(control, BOB)) == (None, "Bob")
        assert (counts(control), who_came(home)) == ({"Bob": 3}, ["Bob"])
        with pytest.raises(RecogndError, match="no picture"):
            control.call("history_photo", visit=hers)
        assert "still on the disk" in home.run("status").stdout
        home.run("export", backup := home.folder / "backup.db")
        assert b"Annabel" not in backup.read_bytes() and holds(home, b"Annabel")
    wait_for(lambda: is_erased(home))
    assert len(list((home.state_dir / "history-pictures").iterdir())) == 1


def test_forgetting_outlasts_a_restart(home, daemon):
    daemon.kill()
    daemon.wait()
    without_room(home)
    home.run("forget", "Annabel", "--yes")
    assert [person["name"] for person in home.json("people")] == ["Bob"]
    with no_room_for(home.start()):
        assert (named(home.control, ANN), named(home.control, BOB)) == (None, "Bob")
    assert holds(home, b"Annabel")


def test_the_name_is_free_as_soon_as_there_is_room(home, daemon):
    with no_room_for(daemon):
        old = home.control.forget("Annabel")["person"]
    assert enroll(home.control, "Annabel", ANN)["person"] != old
    assert who_came(home) == ["Bob"]


def test_revoking_a_token_and_the_logins(home):
    tokens, login = Tokens(home.state_dir), Login(home.state_dir)
    lost, kept = (tokens.issue(name, list(Scope)) for name in ("lost", "kept"))
    session = login.open_session(link := login.link_token("Ann"))
    assert tokens.find(lost) and login.name_of(*session)
    without_room(home)
    home.run("tokens", "revoke", "lost")
    for _ in range(2):
        home.run("web", "--revoke")
    assert not (tokens.find(lost) or login.name_of(*session) or login.open_session(link))
    tokens.issue("lost", list(Scope))
    assert tokens.find(kept) and not tokens.find(lost)
    assert not list(home.state_dir.glob("*revoked*"))
