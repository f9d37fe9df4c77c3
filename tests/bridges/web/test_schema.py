"""The OpenAPI document against the server, with requests that schemathesis makes up from it."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from recognd.bridges.web.api.routes import OPERATIONS, document
from tests.gallery.helpers import sample, scene
from tests.history.helpers import come
from tests.support import ANN, CAT, STRANGER, wait_for

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ENDLESS_OR_SLOW = ("follow_events", "capture_faces")


@pytest.fixture(scope="module")
def schema(site):
    assert site.caller.ok("GET", "/v1/openapi.json") == document()
    schema = schemathesis.openapi.from_dict(document())
    schema.config.update(base_url=site.console.origin)
    return schema


def test_the_document_is_valid_openapi(schema):
    schema.validate()


def test_real_replies_are_within_the_schema(site, schema):
    """Made-up ids and photos are all refused, so these reach what they cannot."""
    visit = [come(site, STRANGER) for _ in range(2)][-1]
    wait_for(lambda: site.control.call("strangers")["strangers"] and [*site.control.history()])
    [stranger] = site.control.call("strangers")["strangers"]
    cat = site.control.enroll("Cat", sample(CAT, 1))["person"]
    site.control.submit("door", scene((ANN, 320, 1.5)))
    ids = stranger | {"camera": "door", "person": cat, "photo": 1, "visit": visit["visit"]}
    options = {
        "identify": {"data": sample(ANN, 6)},
        "submit_stills": {"data": scene((ANN, 320, 1.5))},
        "find_person": {"params": {"name": "Ann"}},
        "enroll": {"params": {"name": "Cat"}, "data": sample(CAT, 2)},
        "edit_person": {"json": {"valid_until": "2999-01-01", "groups": ["a"]}},
        "enroll_visit": {"json": {"name": "Dan"}},
    }
    for each in OPERATIONS:
        if each.path.startswith("/fleet/"):  # the fleet's own tests have a database for these
            assert site.caller.refusal("GET", f"/v1{each.path}") == (409, "unavailable")
        elif each.name in options or (each.method == "GET" and each.name not in ENDLESS_OR_SLOW):
            path = f"/v1{each.path}"
            reply = site.caller.request(
                each.method, path.format(**ids), **options.get(each.name, {})
            )
            assert reply.ok, (each.name, reply.text)
            schema[path][each.method].validate_response(reply)


def test_made_up_requests_find_no_server_error_and_no_reply_outside_the_schema(site, schema):
    operations = [each for each in OPERATIONS if each.name not in ENDLESS_OR_SLOW]
    for each in operations:
        operation = schema[f"/v1{each.path}"][each.method]
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(modes[0] | modes[1])
        def attempt(case):
            headers = {"Authorization": f"Bearer {site.caller.token}"}
            case.call_and_validate(headers=headers, checks=CHECKS)

        attempt()
