"""The console while things change under it: other tabs, slow replies, midnight, a hung server."""

import re
from datetime import datetime, timedelta

import msgspec
from playwright.sync_api import expect

from recognd.capture.pictures import pictures_of
from recognd.protocol.faces import Crop
from recognd.protocol.requests import Picture
from tests.bridges.web.console import dialog_button, go
from tests.gallery.helpers import counts, enroll, named, sample, scene
from tests.history.helpers import DOORS, come, who_came
from tests.support import ANN, BOB, CAT, STRANGER, wait_for


def open_person(page, office, name):
    page.goto(office.console.link)
    go(page, "People")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("5 photos")).to_be_visible()


def hold(page, route):
    """Keep requests from reaching the server, and return the list in which they wait."""
    held = []
    page.route(f"**/v1/{route}?", lambda request: held.append(request))
    return held


def until(page, condition):
    wait_for(lambda: page.wait_for_timeout(10) or condition())


def test_a_dialog_acts_on_the_person_it_was_opened_for(office, page):
    control = office.control
    open_person(page, office, "Ann")
    page.get_by_role("button", name="Forget").click()
    control.rename("Ann", "Anne")
    control.rename("Bob", "Ann")
    dialog_button(page, "Forget").click()
    expect(page.get_by_text("Forgot Anne")).to_be_visible()
    assert named(control, BOB) == "Ann"

    page.get_by_role("link", name="Ann").click()
    page.get_by_role("button", name="Rename").click()
    control.forget("Ann")
    enroll(control, "Ann", CAT, [1])
    page.get_by_role("textbox", name="Name").fill("Robert")
    dialog_button(page, "Rename").click()
    expect(page.get_by_role("dialog")).to_contain_text("not enrolled")
    assert counts(control) == {"Ann": 1}


def test_an_upload_brings_nobody_back_and_its_verdict_outlasts_the_page(office, page):
    rows = page.get_by_role("list", name="Verdicts").get_by_role("listitem")
    open_person(page, office, "Ann")
    page.route("**/v1/faces/enroll?", lambda request: request.abort(), times=1)
    page.locator("input[type=file]").set_input_files(office.photo(ANN, 6))
    expect(rows).to_contain_text(["cannot be reached"])
    go(page, "Live")
    page.go_back()
    expect(rows.locator("canvas")).to_be_visible()
    rows.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("6 photos")).to_be_visible()

    held = hold(page, "faces/enroll")
    page.locator("input[type=file]").set_input_files(office.photo(ANN, 7))
    until(page, lambda: held)
    office.control.forget("Ann")
    with page.expect_response("**/v1/faces/enroll?"):
        held[0].continue_()
    assert counts(office.control) == {"Bob": 5}


def test_a_recording_is_stored_only_when_confirmed_and_anyway_does_not_record_again(office, page):
    def answer_with(person):
        """Stand in for the seconds of recording, which another test sits through."""
        until(page, lambda: held)
        crops = office.control.ask(
            Crop([Picture(**each) for each in pictures_of(sample(person, 7))])
        )
        held.pop().fulfill(body=msgspec.json.encode(crops))

    held = hold(page, "cameras/*/capture")
    open_person(page, office, "Ann")
    page.get_by_role("button", name="Use a camera").click()
    dialog_button(page, "Start").click()
    until(page, lambda: held)
    dialog_button(page, "Cancel").click()
    answer_with(ANN)

    page.get_by_role("button", name="Use a camera").click()
    dialog_button(page, "Start").click()
    answer_with(BOB)
    expect(page.get_by_role("dialog")).to_contain_text("This looks like Bob")
    assert counts(office.control)["Ann"] == 5
    storing = hold(page, "photos")
    dialog_button(page, "Enrol anyway").click()
    expect(dialog_button(page, "Cancel")).to_be_disabled()
    until(page, lambda: storing)
    storing[0].continue_()
    expect(page.get_by_text("6 photos")).to_be_visible()
    assert not held


def test_this_is_lifts_a_rejection_and_is_undone_in_one_step(office, page):
    control = office.control

    def visit_in_three_stills(*places):
        [visit] = control.submit("door", *(scene((ANN, x, 1.5)) for x in places))
        control.submit("door", scene())
        return visit

    control.reject_visit(visit_in_three_stills(300, 321, 342)["visit"], "Ann")
    assert visit_in_three_stills(200, 221, 242)["name"] is None
    page.goto(office.console.link)
    go(page, "Recent visitors")
    card = page.get_by_role("region", name="Latest visits").get_by_role("listitem").first
    card.get_by_role("button", name="This is…").click()
    page.get_by_label("Name").fill("ann")
    dialog_button(page, "Enrol").click()
    expect(card.locator(".badge")).to_have_text("Known")
    assert not any(photo["impostor"] for photo in control.photos("Ann"))
    assert (counts(control)["Ann"], who_came(office)[-1]) == (8, "Ann")

    card.get_by_role("button", name="Undo").click()
    dialog_button(page, "Undo").click()
    expect(card.locator(".badge")).to_have_text("Stranger")
    assert (counts(control)["Ann"], who_came(office)[-1]) == (5, None)


def test_search_finds_names_as_they_are_typed_on_any_keyboard(office, page):
    office.control.rename("Ann", "Siobhán O\u2019Brien-Weiß")
    office.control.rename("Bob", "Łukasz Søndergaard")
    page.goto(office.console.link)
    go(page, "People")
    for typed, found in {
        "o'brien weiss": "Siobhán",
        "Lukasz sonder": "Łukasz",
        "obrien": "Siobhán",
    }.items():
        page.get_by_role("searchbox").fill(typed)
        expect(page.locator(".person")).to_have_text([re.compile(found)])


def test_cards_stay_under_the_pointer_and_times_get_their_day_at_midnight(office, page):
    come(office, ANN)
    page.goto(office.console.link)
    page.get_by_role("link", name="Recent visitors").dispatch_event("click")
    page.wait_for_timeout(1500)  # for so long, the lists follow what the user has done
    cards = page.get_by_role("region", name="Latest visits").get_by_role("listitem")
    cards.first.hover()
    place = cards.first.bounding_box()
    come(office, STRANGER)
    come(office, STRANGER)
    expect(page.get_by_text("There is news")).to_be_visible()
    assert (cards.count(), cards.first.bounding_box()) == (1, place)
    page.mouse.move(0, 0)
    expect(cards).to_have_count(3)

    expect(cards.last).not_to_contain_text("Yesterday")
    page.clock.set_fixed_time(datetime.now() + timedelta(1))
    expect(cards.last).to_contain_text("Yesterday")


def test_a_dead_camera_and_its_reason_are_in_view_on_every_page(office, page):
    office.configure(DOORS + '[cameras.attic]\nsource = "missing.avi"')
    office.control.reload()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(office.console.link)
    for link in ("Live", "Recent visitors", "People", "History"):
        go(page, link)
        expect(page.get_by_text(re.compile("attic is offline.*missing.avi"))).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_signing_out_does_not_wait_for_the_server(office, page):
    open_person(page, office, "Ann")
    hold(page, "sign-out")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible(timeout=2000)
    assert page.evaluate("localStorage.length") == 0
