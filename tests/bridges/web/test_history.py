"""The History page, returning strangers, attributes and merging."""

import csv
import re
import time
from contextlib import closing
from datetime import date, timedelta

from playwright.sync_api import expect

from recognd.history.keeper import Keeper
from recognd.protocol.events import Verdict
from recognd.protocol.history import PastVisit
from recognd.settings import Retention
from tests.bridges.web.console import dialog_button, go
from tests.gallery.helpers import counts, sample
from tests.history.helpers import come, who_came
from tests.support import ANN, STRANGER


def test_the_history_is_paged_filtered_and_downloaded(office, page):
    yesterday = date.today() - timedelta(1)
    noon = time.mktime(yesterday.timetuple()) + 12 * 3600
    with closing(Keeper(office.state_dir, Retention())) as keeper:
        for n in range(60):
            keeper.record(PastVisit(f"v{n}", "gate", Verdict.UNSURE, None, None, noon + n, 2))
    office.control.rename("Ann", "=<b>Ann</b>")
    page.goto(office.console.link)
    go(page, "History")
    rows = page.locator(".history .visit")
    expect(rows).to_have_count(50)
    come(office, ANN)
    expect(rows.first).to_contain_text("=<b>Ann</b>")
    expect(page.locator(".history h2")).to_have_text(["Today", "Yesterday"])
    page.get_by_role("button", name="Older").click()
    expect(rows).to_have_count(11)
    page.get_by_role("button", name="Newer").click()
    expect(rows).to_have_count(50)

    page.get_by_label("Period").select_option("Yesterday")
    expect(page.locator(".history h2")).to_have_text(["Yesterday"])
    page.get_by_label("Camera").select_option("door")
    expect(page.get_by_role("heading", name="No visits")).to_be_visible()
    page.get_by_label("Period").select_option("Any time")
    page.get_by_label("Camera").select_option("")
    page.get_by_label("Person").select_option(label="=<b>Ann</b>")
    page.reload()
    expect(rows).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert [row["name"] for row in csv.DictReader(lines)] == ["'=<b>Ann</b>"]


def test_a_returning_stranger_is_named_in_all_their_visits(office, page):
    for x in (320, 301, 342):
        come(office, STRANGER, x=x)
    page.goto(office.console.link)
    go(page, "Recent visitors")
    group = page.get_by_role("region", name="Returning strangers")
    expect(group).to_contain_text("Seen 3 times")
    group.get_by_role("button", name="Their visits").click()
    expect(page.locator(".history .visit canvas")).to_have_count(3)
    page.go_back()
    expect(group.locator("canvas")).to_be_visible()
    group.get_by_role("button", name="This is…").click()
    page.get_by_label("Name").fill("Dan")
    dialog_button(page, "Enrol").click()
    expect(group).to_be_hidden()
    assert who_came(office) == ["Dan"] * 3


def test_attributes_are_edited_and_two_names_for_one_face_are_merged(office, page):
    for number in (6, 7, 8):
        office.control.enroll("Annie", sample(ANN, number), force=True)
    page.goto(office.console.link)
    go(page, "People")
    page.get_by_role("button", name="Merge…").click()
    dialog_button(page, "Merge").click()
    expect(page.get_by_text("8 photos")).to_be_visible()
    assert counts(office.control) == {"Ann": 8, "Bob": 5}

    page.get_by_role("button", name="Edit").click()
    office.control.edit("Ann", external_id="set elsewhere")
    page.get_by_label("Groups").fill("staff, <i>night</i>")
    page.get_by_label("Last valid day").fill("2021-03-04")
    dialog_button(page, "Save").click()
    badges = [re.compile("Expired.*2021"), "staff", "<i>night</i>", "External id set elsewhere"]
    expect(page.locator(".badges .badge")).to_have_text(badges)

    page.get_by_role("button", name="Merge").click()
    page.get_by_label("Merge into").fill("bob")
    dialog_button(page, "Merge").click()
    expect(page.get_by_role("dialog")).to_contain_text("Ann does not look like Bob")
    dialog_button(page, "Merge anyway").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Bob")
