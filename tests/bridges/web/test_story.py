"""What a user does over time, in a browser, each test with a daemon of its own."""

import re

from playwright.sync_api import expect

from recognd.demo.clip import Appearance
from tests.bridges.web.console import Console, dialog_button, go
from tests.support import ANN, STRANGER


def play(home, *cast):
    """Put a new scene in front of the camera, which ends any visit."""
    home.configure(home.film(cast, 2))
    home.control.reload()


def standing(person, **looks):
    return Appearance(person, 1, 0, 2, 320, 320, **looks)


def test_a_stranger_is_enrolled_from_their_visit_named_and_forgotten(home, page):
    home.configure(home.film([], 2))
    home.start()
    page.goto(Console(home).link)
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    expect(page.get_by_text("Nobody has come by yet")).to_be_visible()
    assert "token" not in page.url

    play(home, standing(STRANGER))
    expect(page.locator(".box")).to_have_text("Stranger")
    feed = page.get_by_role("region", name="Visits").get_by_role("listitem")
    expect(feed).to_have_text(re.compile("Stranger.*here now"))
    play(home)
    expect(feed).not_to_contain_text("here now")

    go(page, "Recent visitors")
    expect(page.locator(".visitor canvas")).to_be_visible()
    page.get_by_role("button", name="This is…").click()
    page.get_by_label("Name").fill("Dan")
    page.get_by_role("button", name="Enrol").click()
    expect(page.get_by_role("link", name="Dan")).to_be_visible()

    go(page, "Live")
    play(home, standing(STRANGER, y=250, scale=1.55))
    expect(page.locator(".box")).to_have_text("Dan")
    expect(feed.first).to_have_text(re.compile("Dan.*here now"))
    expect(page.get_by_role("status").filter(has_text="In view: Dan at door")).to_be_attached()

    feed.first.get_by_role("link", name="Dan").click()
    page.get_by_role("button", name="Forget").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("heading", name="Nobody is enrolled yet")).to_be_visible()
    assert home.control.people() == []
    go(page, "Live")
    expect(page.locator(".box")).to_have_text("Stranger")
    expect(page.get_by_role("main")).not_to_contain_text("Dan")


def test_a_wrong_name_is_corrected_and_the_correction_undone(home, page):
    home.configure(home.film([standing(ANN)], 2))
    home.start()
    for number in range(1, 6):
        home.control.enroll("Ann", home.photo(ANN, number))
    page.goto(Console(home).link)
    go(page, "Recent visitors")
    page.get_by_role("button", name="That was not Ann").click()
    page.get_by_role("button", name="Correct it").click()
    expect(page.locator(".visitor .badge")).to_have_text("Stranger")

    go(page, "People")
    page.get_by_role("link", name="Ann").click()
    mistaken = page.get_by_role("region", name="Not this person").get_by_role("listitem")
    mistaken.first.get_by_role("button").click()
    dialog_button(page, "Remove").click()
    expect(mistaken).to_have_count(0)
    go(page, "Live")
    expect(page.locator(".box")).to_have_text("Ann")


def test_guided_enrolment_advises_can_be_cancelled_and_enrols(home, page):
    home.configure(home.film([standing(ANN, blur=4)], 2))
    home.start()
    page.goto(Console(home).link)
    expect(page.locator(".box .reason")).to_have_text("Blurred")

    def open_capture(name):
        go(page, "People")
        page.get_by_role("button", name="Add a person").click()
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Use a camera").click()
        return page.get_by_role("dialog").get_by_role("status")

    prompt = open_capture("Cancelled")
    expect(prompt).to_have_text("Hold still")
    play(home, standing(ANN))
    expect(prompt).to_contain_text("That looks good")
    page.get_by_role("button", name="Start").click()
    expect(prompt).to_contain_text("Turn a little")
    page.get_by_role("button", name="Cancel").click()

    open_capture("Ann")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("region", name="Photos", exact=True)).to_be_visible()
    assert [person["name"] for person in home.control.people()] == ["Ann"]
    go(page, "Live")
    expect(page.locator(".box")).to_have_text("Ann")
    expect(page.locator(".visit").last).to_have_text(re.compile(r"Someone.*Unsure.*\d s"))


def test_the_page_waits_for_the_daemon_and_the_console(home, page):
    console = Console(home)
    page.goto(console.link)
    outage = page.get_by_role("alert")
    expect(outage).to_contain_text("recognd is not running")
    daemon = home.start()
    expect(page.get_by_text("No camera is set up")).to_be_visible()

    daemon.kill()
    expect(outage).to_contain_text("recognd is not running")
    expect(page.get_by_text("No camera is set up")).to_be_hidden()
    home.configure('[cameras.attic]\nsource = "missing.avi"')
    home.start()
    camera = page.get_by_role("region", name="Camera attic")
    expect(camera).to_contain_text(re.compile("Offline.*missing.avi.*No picture"))

    console.process.kill()
    expect(outage).to_contain_text("The console cannot be reached")
    Console(home, console.port)
    expect(camera).to_be_visible()
    home.run("web", "--revoke")
    expect(page.get_by_text("Your login has ended")).to_be_visible()
    expect(camera).not_to_be_attached()
