"""Every request has an answer of its declared type, and every refusal a code."""

import pytest

from recognd.client import Code, RecogndError
from recognd.daemon.routing import ROUTES
from recognd.protocol.audit import OnBehalf
from recognd.protocol.catalogue import REQUESTS
from tests.docs.blocks import ROOT
from tests.gallery.helpers import enroll, sample, scene
from tests.support import ANN, BOB

PAGE = (ROOT / "docs/control.md").read_text()


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_request_is_documented_and_its_handler_returns_its_reply_type(kind):
    assert f"| `{kind.__struct_config__.tag}`" in PAGE
    assert kind is OnBehalf or ROUTES[kind].handler.__annotations__["return"] is kind.reply_type()


def test_every_code_is_documented():
    assert [code for code in Code if f"`{code}`" not in PAGE] == []


def test_refusals_reach_the_client_with_their_codes_and_fields(home):
    def refusal(method, *arguments):
        with pytest.raises(RecogndError) as raised:
            method(*arguments)
        return raised.value.code, raised.value.fields

    home.start()
    control, crowd = home.control, scene((ANN, 150, 1.4), (BOB, 450, 1.4))
    enroll(control, "Ann", ANN, range(1, 6))
    assert refusal(control.forget, "Zed") == ("not_found", {})
    assert refusal(control.call, "dance") == ("bad_request", {})
    assert refusal(control.enroll, "Bob", crowd) == ("several_faces", {"count": 2})
    assert refusal(control.enroll, "Bob", sample(ANN, 1)) == ("already_enrolled", {"other": "Ann"})
    assert refusal(control.enroll, "Bob", sample(ANN, 7)) == (
        "looks_like_another",
        {"other": "Ann"},
    )


def test_a_person_can_be_given_by_their_id(home, control):
    person = enroll(control, "Ann", ANN, [1])["person"]
    assert len(control.photos(person)) == 1
    assert control.forget(person)["name"] == "Ann"
