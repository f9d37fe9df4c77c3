import tomllib

from playwright.sync_api import expect


def test_a_zone_that_is_drawn_and_copied_is_a_setting_that_the_console_then_shows(page, household):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(household.console.link)
    expect(page.locator(".box.known")).to_be_visible()
    page.get_by_role("button", name="Draw the zone").click()
    overlay, copy = page.locator(".zones"), page.get_by_role("button", name="Copy")
    size = overlay.bounding_box()
    for x, y in [(0.2, 0.005), (0.995, 0.1), (0.1, 0.1)]:
        expect(copy).to_be_disabled()
        overlay.click(position={"x": x * size["width"], "y": y * size["height"]})
    page.get_by_role("button", name="Undo").click()
    overlay.click(position={"x": 0.5 * size["width"], "y": 0.9 * size["height"]})
    copy.click()
    zone = page.evaluate("navigator.clipboard.readText()")
    assert tomllib.loads(zone) == {"zone": [[0.2, 0], [1, 0.1], [0.5, 0.9]]}

    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Draw an area to ignore").click()
    for key in ("Enter", "ArrowLeft", "Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    ignore = page.locator(".zone-editor pre").inner_text()
    assert ignore == "ignore = [[[0.5, 0.5], [0.48, 0.5], [0.48, 0.52]]]"
    page.keyboard.press("Escape")

    household.config.write_text(f"{household.config.read_text()}{zone}\n{ignore}\n")
    household.control.reload()
    expect(page.locator("polygon.zone")).to_have_attribute("points", "0.2,0 1,0.1 0.5,0.9")
    expect(page.locator("polygon.ignore")).to_have_count(1)
