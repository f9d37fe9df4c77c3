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
    assert ignore == f"{zone}\nignore = [[[0.5, 0.5], [0.48, 0.5], [0.48, 0.52]]]"
    page.keyboard.press("Escape")

    household.config.write_text(f"{household.config.read_text()}{ignore}\n")
    household.control.reload()
    expect(page.locator("polygon.zone")).to_have_attribute("points", "0.2,0 1,0.1 0.5,0.9")
    expect(page.locator("polygon.ignore")).to_have_count(1)
    expect(copy).to_be_hidden()


def test_w10_nothing_drawn_is_lost_and_only_a_sound_setting_is_offered(page, household):
    def draw(*corners):
        for x, y in corners:
            size = overlay.bounding_box()
            overlay.click(position={"x": x * size["width"], "y": y * size["height"]})

    def press(name):
        page.get_by_role("button", name=name).click()

    page.goto(household.console.link)
    expect(page.locator(".box.known")).to_be_visible()
    overlay, editor = page.locator(".zones"), page.locator(".zone-editor")
    press("Draw an area to ignore")
    draw((0.1, 0.1), (0.3, 0.3), (0.3, 0.1))
    for corner, advice in (((0.1, 0.3), "crosses itself"), ((0.3, 0.1), "in the same place")):
        draw(corner)
        expect(editor).to_contain_text(advice)
        expect(editor.locator("pre")).to_be_hidden()
        expect(page.get_by_role("button", name="Done")).to_be_disabled()
        press("Undo")
    press("Done")
    press("Draw an area to ignore")
    draw((0.6, 0.6), (0.8, 0.6), (0.8, 0.8))
    press("Done")
    page.reload()
    expect(editor.locator("pre")).to_be_visible()
    assert tomllib.loads(editor.locator("pre").inner_text())["ignore"][-2:] == [
        [[0.1, 0.1], [0.3, 0.3], [0.3, 0.1]],
        [[0.6, 0.6], [0.8, 0.6], [0.8, 0.8]],
    ]
