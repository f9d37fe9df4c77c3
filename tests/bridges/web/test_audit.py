"""The Audit page, and the dialogs that say what a change or its undoing will do."""

import io
import zipfile
from datetime import date

from playwright.sync_api import expect

from tests.bridges.web.console import dialog_button, go
from tests.gallery.helpers import counts, sample
from tests.history.helpers import come, who_came
from tests.support import ANN, STRANGER


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_bytes()


def test_u6_a_merge_shows_both_faces_and_what_remains_and_is_undone_from_the_audit(office, page):
    fields = {"force": True, "valid_until": date(2099, 1, 31), "external_id": "G7"}
    guest = office.control.enroll("Guest", sample(ANN, 6), **fields)["person"]
    before = office.control.people()
    page.goto(office.console.link)
    go(page, "People")
    page.goto(f"{office.console.origin}/#people/{guest}")
    page.get_by_role("button", name="Merge", exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Merge into").fill("Ann")
    expect(dialog.locator("canvas")).to_have_count(2)
    for text in ("What remains: Ann, with 6 photos", "Until Jan 31, 2099", "External id G7"):
        expect(dialog).to_contain_text(text)
    dialog_button(page, "Merge").click()
    expect(page.get_by_role("heading", name="Ann", exact=True)).to_be_visible()
    with zipfile.ZipFile(io.BytesIO(downloaded(page, "Export"))) as archive:
        assert sum(name.endswith(".jpg") for name in archive.namelist()) == 6

    page.get_by_role("button", name="Changes").click()
    latest = page.get_by_role("list", name="Changes").get_by_role("listitem").first
    expect(latest).to_contain_text("(login)")
    latest.get_by_role("button", name="Undo").click()
    expect(dialog).to_contain_text("Guest: parted from Ann; Ann: no external id (was G7)")
    dialog_button(page, "Undo").click()
    expect(latest).to_contain_text("undid")
    assert office.control.people() == before
    assert b"Ann: external id G7" in downloaded(page, "Download CSV")


def test_u5_naming_one_visit_offers_the_strangers_others(office, page):
    for x in (320, 301, 342):
        come(office, STRANGER, x=x)
    page.goto(office.console.link)
    go(page, "Recent visitors")
    latest = page.get_by_role("region", name="Latest visits")
    latest.get_by_role("button", name="This is…").first.click()
    page.get_by_label("Name").fill("Dan")
    dialog_button(page, "Enrol").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 other visits")
    dialog_button(page, "Name them too").click()
    expect(latest.get_by_role("link", name="Dan")).to_have_count(3)
    latest.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_role("dialog")).to_contain_text("2 visits labelled (stranger)")
    dialog_button(page, "Undo").click()
    expect(page.get_by_text("Looks like Dan")).to_be_visible()
    assert who_came(office) == [None, None, "Dan"]


def test_a_backup_is_downloaded_and_restored(office, page):
    page.goto(office.console.link)
    go(page, "Audit")
    backup = {"name": "b.zip", "mimeType": "", "buffer": downloaded(page, "Download a backup")}
    office.control.forget("Bob")
    page.locator("input[type=file]").set_input_files(backup)
    expect(page.get_by_role("dialog")).to_contain_text("1 person forgotten since will be back")
    dialog_button(page, "Restore").click()
    expect(page.get_by_text("A backup was restored")).to_be_visible()
    assert counts(office.control) == {"Ann": 5, "Bob": 5}
