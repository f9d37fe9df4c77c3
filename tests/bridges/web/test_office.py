"""An office's month in a browser: loading people, finding their visits, and a page that is true."""

import csv
import os
import signal
import time
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta
from subprocess import run
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from recognd.history.keeper import Keeper
from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.history import PastVisit
from recognd.settings import Retention
from tests.bridges.web.console import dialog_button, go
from tests.bridges.web.test_audit import downloaded
from tests.gallery.helpers import counts, sample
from tests.history.helpers import DOORS, come
from tests.support import ANN, BOB, CAT, STRANGER, program, wait_for


def photo(person, number, name=None):
    name = name or f"{person}-{number}.png"
    return {"name": name, "mimeType": "image/png", "buffer": sample(person, number)}


def id_of(home, name):
    return home.control.call("describe", name=name)["person"]


def noon(days_ago):
    return time.mktime((date.today() - timedelta(days_ago)).timetuple()) + 12 * 3600


def came(home, person, starts, camera="door", visit=None, **fields):
    verdict = Verdict.KNOWN if person else Verdict.UNSURE
    with closing(Keeper(home.state_dir, Retention())) as keeper:
        for start in starts:
            row = visit or os.urandom(6).hex(), camera, verdict, None, person, start, 2
            keeper.record(PastVisit(*row, **fields))


def enter(home, page, section):
    page.goto(home.console.link)
    go(page, section)


def add_person(page, name):
    page.get_by_role("button", name="Add a person").click()
    page.get_by_label("Name", exact=True).fill(name)
    dialog_button(page, "Continue").click()


@contextmanager
def stopped(process_id):
    os.kill(process_id, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process_id, signal.SIGCONT)


def test_w1_photos_are_judged_together_whichever_comes_first(office, page):
    enter(office, page, "People")
    add_person(page, "Cat")
    files = [photo(STRANGER, 1), *(photo(CAT, number) for number in range(1, 5))]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.locator(".verdicts .accepted")).to_have_count(4)
    expect(page.locator(".verdicts li").first).to_contain_text("This does not look like Cat")
    remedies = page.locator(".verdicts li").first.get_by_role("button")
    expect(remedies).to_have_text(["Someone else with this name", "Enrol anyway"])
    remedies.first.click()
    expect(page.get_by_role("link", name="Enrolled as another Cat")).to_be_visible()
    assert sorted(p["photos"] for p in office.control.people() if p["name"] == "Cat") == [1, 4]


def test_w2_a_newcomer_outlasts_a_reload_and_an_upload_warns_of_one(office, page):
    enter(office, page, "People")
    add_person(page, "Cat")
    expect(page.get_by_role("heading", name="Cat")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Not enrolled until a photo is accepted")).to_be_visible()
    held = []
    page.route("**/v1/faces/enroll*", lambda route: held.append(route))
    page.locator("input[type=file]").set_input_files(photo(CAT, 1))
    page.get_by_role("heading", name="Cat").click()
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()

    go(page, "Live")
    wait_for(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    wait_for(lambda: page.wait_for_timeout(10) or "Cat" in counts(office.control))
    page.go_back()
    expect(page.get_by_text("1 photo", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_text("1 photo", exact=True)).to_be_visible()


def test_w3_w4_w11_any_period_is_chosen_and_shown_at_once(office, page):
    for name in ("Ann", "Bob"):
        came(office, id_of(office, name), map(noon, range(1, 22)))
    enter(office, page, "History")
    rows = page.locator(".history .visit")
    page.get_by_label("Person").select_option(label="Ann")
    page.get_by_label("Period").select_option("Last week")
    expect(rows).to_have_count(7)

    rows.first.hover()  # where a calendar would be, and for longer than a click frees the list
    page.wait_for_timeout(1700)
    for label in ("From", "To"):
        page.get_by_label(label, exact=True).evaluate(
            "(input, day) => { input.value = day; input.dispatchEvent(new Event('change')); }",
            str(date.today() - timedelta(20)),
        )
    expect(page.get_by_label("Period")).to_have_value("Custom")
    expect(rows).to_have_count(1)
    expect(rows.first.locator("time")).to_be_visible()

    page.goto(f"{office.console.origin}/#history/day=abc")
    expect(page.get_by_text("That is not a day")).to_be_visible()


def cells_in_libreoffice(content, folder):
    """Return each row's cells by column, as their types and texts."""
    (folder / "table.csv").write_bytes(content)
    profile = f"-env:UserInstallation=file://{folder}/profile"
    command = [program("soffice"), profile, "--headless", "--convert-to", "fods", "table.csv"]
    command.append("--infilter=CSV:44,34,76")  # commas, quotes and UTF-8, as its dialog offers
    run(command, cwd=folder, check=True, capture_output=True)
    rows = []
    for row in ElementTree.parse(folder / "table.fods").iterfind(".//{*}table-row"):
        rows.append([])
        for cell in row:
            facts = {key.partition("}")[2]: value for key, value in cell.attrib.items()}
            text = facts.get("date-value") or "".join(cell.itertext()).strip()
            kind = "formula" if "formula" in facts else facts.get("value-type")
            rows[-1] += [(kind, text)] * int(facts.get("number-columns-repeated", 1))
    return [dict(zip((text for _, text in rows[0]), row, strict=False)) for row in rows[1:]]


def test_w5_a_download_has_real_times_in_the_pages_zone_and_ids_as_text(office, browser, tmp_path):
    ann, start = id_of(office, "Ann"), noon(1)
    office.control.edit("Ann", external_id="007", groups=["=1+1", "Zoë's"])
    came(office, ann, [start], visit="0211225093e2", liveness=Liveness.LIVE)
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        enter(office, page := context.new_page(), "History")
        visits = downloaded(page, "Download CSV")
        go(page, "Attendance")
        page.get_by_label("Period").select_option("Last 7 days")
        attendance = downloaded(page, "Download CSV")
    [row] = cells_in_libreoffice(visits, tmp_path)
    in_tokyo = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(start + 9 * 3600))
    assert (row["start"], row["duration"]) == (("date", in_tokyo), ("float", "2"))
    texts = {"visit": "'0211225093e2", "external_id": "'007", "groups": "'=1+1, Zoë's"}
    for column, text in (texts | {"person": ann, "liveness": "live", "zone": "UTC+09:00"}).items():
        assert row[column] == ("string", text)
    [row] = cells_in_libreoffice(attendance, tmp_path)
    kinds = ["date", "string", "string", "date", "date", "float"]
    assert [kind for kind, _ in row.values()] == kinds
    command = office.run("history", "--csv", env={"TZ": "Asia/Tokyo"})
    assert command.stdout.splitlines() == visits.decode().splitlines()


def test_w6_w7_w8_a_fleet_is_joined_and_its_database_goes_down(
    office,
    page,
    cluster,
    database,
    new_device,
    request,
):
    back = new_device("back")
    back.visit(camera="yard")
    back.sync()
    enter(office, page, "People")
    office.configure(f'{DOORS}[fleet]\nurl = "{database.admin.url}"\n')
    office.control.reload()
    office.spawn("fleet")
    page.get_by_role("link", name="Ann").click()
    expect(page.get_by_role("link", name="Fleet")).to_be_visible()
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("every device in the fleet")
    page.keyboard.press("Escape")
    go(page, "History")
    page.get_by_label("Device").select_option("The whole fleet")
    page.get_by_label("Camera").select_option("yard")
    expect(page.locator(".history .visit")).to_have_count(1)
    fleet = page.context.new_page()
    fleet.goto(f"{office.console.origin}/#fleet")
    expect(fleet.get_by_text("In touch", exact=True)).to_have_count(2)

    cluster.stop()
    request.addfinalizer(cluster.start)
    page.get_by_label("Camera").select_option("")
    for each in (page, fleet):
        expect(each.get_by_text("s database cannot be reached.")).to_be_visible()
        expect(each.locator(".history li")).to_have_count(0)
        expect(each.get_by_role("main")).not_to_contain_text("connection")


def test_w9_a_daemon_that_hangs_is_said_not_to_answer(office, page):
    come(office, ANN)
    page.goto(office.console.link)
    expect(page.get_by_role("region", name="Camera door")).to_be_visible()
    with stopped(office.control.status()["pid"]):
        expect(page.get_by_role("heading", name="recognd is not answering")).to_be_visible()
        expect(page.get_by_role("region", name="Camera door")).to_be_hidden()
    expect(page.get_by_role("region", name="Camera door")).to_be_visible()


@pytest.mark.parametrize(
    ("button", "label", "text", "complaint"),
    [
        ("Edit", "Last valid day", "0027-01-31", "Write the year in full"),
        ("Edit", "Groups", ",".join(map(str, range(33))), "at most 32 groups"),
        ("Rename", "Name", "x" * 201, "at most 200 characters"),
    ],
)
def test_w11_a_form_catches_a_mistake(household, page, button, label, text, complaint):
    enter(household, page, "People")
    page.get_by_role("link", name="Ann").click()
    page.get_by_role("button", name=button).click()
    page.get_by_role("dialog").get_by_label(label).fill(text)
    page.requested.clear()
    page.get_by_role("dialog").locator("button.primary").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(complaint)
    assert not [url for url in page.requested if "/people/" in url and "portrait" not in url]


def test_w12_signing_out_ends_the_login_and_clears_the_page(office, page):
    enter(office, page, "People")
    page.get_by_role("link", name="Bob").click()
    [cookie] = page.context.cookies()
    proof = page.evaluate("localStorage.getItem('recognd-proof')")
    copy = {"Cookie": f"{cookie['name']}={cookie['value']}", "X-Recognd-Proof": proof}
    assert office.console.send("GET", "/v1/people", headers=copy).status == 200
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("Robert")
    dialog_button(page, "Rename").click()
    expect(page.locator(".toast")).to_contain_text("Robert")
    page.get_by_role("button", name="Sign out").click()
    assert "Robert" not in page.content()
    wait_for(lambda: office.console.send("GET", "/v1/people", headers=copy).status == 401)


def test_w13_earlier_visits_reasons_removed_cameras_and_going_back(office, page):
    ann = id_of(office, "Ann")
    office.control.rename("Ann", "Ann Marie Smith")
    came(office, ann, [noon(1) + n for n in range(60)], camera="removed")
    came(office, None, [time.time()], doubt="too dark")
    came(office, None, [time.time()], liveness=Liveness.SPOOF)
    page.goto(office.console.link)
    feed = page.get_by_role("region", name="Visits")
    for text in ("Ann Marie Smith", "Too dark", "A picture of a face"):
        expect(feed).to_contain_text(text)

    go(page, "History")
    page.get_by_label("Camera").select_option("removed")
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".history .visit")).to_have_count(10)
    page.locator(".history a").first.click()
    page.locator("input[type=file]").set_input_files(photo(ANN, 1) | {"buffer": b"no picture"})
    expect(page.locator(".verdicts .refused")).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    page.go_back()
    expect(page.get_by_text("Page 2")).to_be_visible()

    go(page, "People")
    page.get_by_label("Find a person").fill("smith ann")
    page.get_by_role("link", name="Ann Marie Smith").click()
    page.go_back()
    expect(page.get_by_text("1 of 2 people")).to_be_visible()
    expect(page.get_by_label("Find a person")).to_have_value("smith ann")


def test_w13_long_text_widens_no_page_on_a_phone(office, page):
    long, ann = "W" * 200, id_of(office, "Ann")
    office.control.edit("Ann", external_id=long, groups=[long], consent=long * 5)
    office.control.rename("Ann", long)
    come(office, ANN)
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(office.console.link)
    expect(page.get_by_role("heading", name="Live")).to_be_visible()
    for address in (
        "live",
        "people",
        f"people/{ann}",
        "visitors",
        "history",
        "attendance",
        "audit",
    ):
        page.goto(f"{office.console.origin}/#{address}")
        expect(page.get_by_role("main").locator("bdi").first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address


def test_a_roster_is_checked_and_applied_and_attendance_charts_it(office, page):
    def check(text, *photos):
        page.get_by_role("button", name="Load a roster").click()
        listed = {"name": "staff.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.get_by_label("List", exact=True).set_input_files(listed)
        page.get_by_label("Photos").set_input_files(photos)
        dialog_button(page, "Check it").click()

    enter(office, page, "People")
    text, dialog = "External ID;Name;Groups\n01;Bob;night\n02;Cat;\n", page.get_by_role("dialog")
    check(text, photo(STRANGER, 1, "01.png"))
    expect(dialog).to_contain_text("Row 3there is no photo for 02")
    dialog_button(page, "Close").click()
    check(text, photo(STRANGER, 1, "01.png"), photo(CAT, 1, "02.png"))
    expect(dialog).to_contain_text("2 to add")
    assert len(office.control.people()) == 2
    dialog_button(page, "Apply").click()
    expect(page.get_by_role("link", name="Bob (01)")).to_be_visible()

    came(office, id_of(office, "01"), [noon(1), noon(1) + 3600, noon(3)])
    come(office, BOB)
    go(page, "Attendance")
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.get_by_text("2 of 4 people came")).to_be_visible()
    page.get_by_label("Group").select_option("night")
    expect(page.locator(".chart tbody tr")).to_have_count(1)
    expect(page.locator(".chart .in")).to_have_count(2)
    rows = csv.DictReader(downloaded(page, "Download CSV").decode("utf-8-sig").splitlines())
    assert [row["visits"] for row in rows] == ["1", "2"]
    page.get_by_label("From").fill(str(datetime.now().date() - timedelta(40)))
    expect(page.get_by_text("The history keeps only 30 days")).to_be_visible()
    page.locator(".chart .in").last.click()
    expect(page.locator(".history .visit")).to_have_count(2)
