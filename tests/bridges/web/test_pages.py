"""The pages, in a browser, against one shared daemon."""

import re

import cv2
import pytest
from playwright.sync_api import expect

from recognd.bridges.web.bodies import MAX_UPLOAD_BYTES
from recognd.capture.pictures import as_picture
from recognd.demo.clip import Appearance, compose
from recognd.vision.samples import sample_photo
from tests.support import BOB, CAT, STRANGER, wait_for

AWKWARD_NAMES = ["<img src=x onerror=alert(1)>", "../A/B&name=Bob+#?%2F\"'\\ 李雷 " + "W" * 150]

DROP = """async (zone, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of files) {
        dataTransfer.items.add(new File([new Uint8Array(content)], name));
    }
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture
def control(household):
    yield household.control
    for person in household.control.people():
        if person["name"] not in ("Ann", "Bob"):
            household.control.forget(person["name"])


def names(control):
    return {person["name"] for person in control.people()}


def add_person(page, household, name):
    page.goto(household.console.link)
    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="Add a person").click()
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Drop photos here")).to_be_visible()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_signing_in_by_pasting_and_signing_out(household, page):
    console = household.console
    page.goto(f"{console.origin}/#token=wrong")
    expect(page.get_by_role("alert").filter(has_text="has expired")).to_be_visible()
    assert not any("/v1/" in url for url in page.requested)
    page.get_by_label("Login link").fill(console.link)
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_have_text("Ann")
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    wait_for(lambda: not page.context.cookies())
    assert not any(console.token in url.partition("#")[0] for url in page.requested)


def test_previews_are_asked_for_only_while_they_can_be_seen(household, page):
    def previews_in_a_second():
        for _ in range(2):
            page.requested.clear()  # the first round lets a frame that is on its way arrive
            page.wait_for_event("request", lambda request: "/v1/overview" in request.url)
        return sum("/preview?" in url for url in page.requested)

    page.goto(household.console.link)
    expect(page.locator(".box")).to_have_text("Ann")
    assert previews_in_a_second()
    page.get_by_role("link", name="People").click()
    assert not previews_in_a_second()

    page.get_by_role("link", name="Live").click()
    expect(page.locator(".box")).to_have_text("Ann")
    # A headless browser has no tab to hide.
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.wait_for_timeout(200)
    page.requested.clear()
    page.wait_for_timeout(1200)
    assert page.requested == []
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    assert previews_in_a_second()


def test_each_dropped_file_gets_a_verdict_and_a_remedy(household, control, page):
    pair = [Appearance(STRANGER, 1, 0, 1, 180, scale=1.3), Appearance(CAT, 3, 0, 1, 460, scale=1.5)]
    files = {
        "cat.png": household.photo(CAT, 1).read_bytes(),
        "again.png": household.photo(CAT, 1).read_bytes(),
        ".DS_Store": b"x",
        "notes.jpg": b"not a picture",
        "pair.jpg": cv2.imencode(".jpg", next(compose(pair, 1)))[1].tobytes(),
        "bob.jpg": cv2.imencode(".jpg", cv2.imread(household.photo(BOB, 1)))[1].tobytes(),
    }
    add_person(page, household, "Cat")
    page.locator(".dropzone").evaluate(DROP, [[name, list(data)] for name, data in files.items()])
    rows = page.get_by_role("list", name="Verdicts").get_by_role("listitem")
    verdicts = ["Enrolled", "Already enrolled", "Not a picture", "2 faces", "This looks like Bob"]
    expect(rows).to_contain_text(verdicts)
    expect(rows).to_have_count(5)
    expect(page.get_by_role("main")).not_to_contain_text("--")

    page.get_by_role("button", name="Face 2 from the left").click()
    expect(rows.nth(3)).to_contain_text("Enrolled")
    assert control.identify(household.photo(CAT, 3))[0]["name"] == "Cat"
    page.get_by_role("button", name="Enrol anyway").click()
    expect(rows.nth(4)).to_contain_text("Enrolled")
    photos = page.get_by_role("region", name="Photos", exact=True).locator("canvas")
    expect(page.get_by_text("3 photos")).to_be_visible()
    page.get_by_role("button", name="Remove this photo").last.click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(photos).to_have_count(2)

    huge = household.folder / "huge.jpg"
    with huge.open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    page.locator("input[type=file]").set_input_files(huge)
    expect(rows.last).to_contain_text("Larger than 40 MB")


def test_any_name_is_text_and_fits_a_phone(household, control, page):
    page.set_viewport_size({"width": 320, "height": 640})
    add_person(page, household, AWKWARD_NAMES[0])
    page.locator("input[type=file]").set_input_files(household.photo(CAT, 1))
    for number, name in enumerate(AWKWARD_NAMES, 2):
        page.get_by_role("button", name="Rename").click()
        page.get_by_role("textbox", name="Name").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).not_to_be_attached()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        page.locator("input[type=file]").set_input_files(household.photo(CAT, number))
        expect(page.locator(".photos li")).to_have_count(number)
        assert names(control) == {"Ann", "Bob", name}
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.get_by_role("link", name="All people").click()
        card = page.get_by_role("link", name=name)
        card.scroll_into_view_if_needed()
        card.locator("canvas").click()
        expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("button", name="Forget").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("2 people enrolled")).to_be_visible()


def test_a_name_given_elsewhere_appears_as_text_on_every_page(household, page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(household.console.link)
    name = "<b>Ann</b> " + "W" * 150
    household.control.rename("Ann", name)
    try:
        for link, place in (
            ("Live", ".box"),
            ("visitors", ".visitor a"),
            ("People", ".person bdi"),
        ):
            page.get_by_role("navigation").get_by_role("link", name=link).click()
            expect(page.locator(place).first).to_have_text(name)
            assert page.evaluate("document.documentElement.scrollWidth") == 320
    finally:
        household.control.rename(name, "Ann")


def test_the_keyboard_alone_is_enough(household, control, page):
    page.on("filechooser", lambda _: None)  # listening starts a moment late, and a key is quicker
    page.goto(household.console.link)
    expect(page.get_by_role("heading", name="Live")).to_be_focused()
    tab_to(page, page.get_by_role("link", name="People"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="People")).to_be_focused()
    tab_to(page, page.get_by_role("button", name="Add a person"))
    page.keyboard.press("Enter")
    page.keyboard.type("Cat\n")
    tab_to(page, page.get_by_role("button", name="Choose photos"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(household.photo(CAT, 1))

    rename = page.get_by_role("main").get_by_role("button", name="Rename")
    tab_to(page, rename)
    page.keyboard.press("Enter")
    page.keyboard.type("bob\n")
    dialog = page.get_by_role("dialog", name="Rename Cat")
    expect(dialog.get_by_role("alert")).to_contain_text(re.compile("already.*Bob"))
    page.keyboard.press("Escape")
    expect(rename).to_be_focused()

    tab_to(page, page.get_by_role("button", name="Forget"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()  # a second Enter is harmless
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="People")).to_be_focused()
    assert names(control) == {"Ann", "Bob"}


def test_a_large_gallery_is_shown_a_part_at_a_time_and_can_be_searched(household, control, page):
    enroll_crowd(control, 70)
    page.goto(household.console.link)
    page.get_by_role("link", name="People").click()
    cards = page.locator(".person")
    expect(cards).to_have_count(60)
    expect(cards.first.locator("canvas")).to_be_visible()
    expect(cards.last.locator("canvas")).to_have_count(0)
    page.get_by_role("button", name="Show more").click()
    expect(cards).to_have_count(72)
    expect(cards.nth(60)).to_be_focused()
    page.get_by_role("searchbox").fill("ZOE 69")
    expect(cards).to_contain_text(["Zoë 69"])
    expect(page.get_by_text("1 of 72 people")).to_be_visible()


def enroll_crowd(control, size):
    face = sample_photo(CAT, 1)
    for number in range(size):
        face[0, 0] = number  # or it would be refused as the same picture
        control.enroll_pictures(f"Zoë {number}", [as_picture(face)], force=True)
