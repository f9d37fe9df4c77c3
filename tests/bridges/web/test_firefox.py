"""A round of the console in an ordinary Firefox, which Playwright cannot drive."""

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.history.helpers import come, who_came
from tests.support import ANN, STRANGER, program, wait_for


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as browser:
        yield browser


def test_in_firefox(office, firefox):
    def find(path, count=1):
        def found():
            elements = firefox.find_elements(By.XPATH, path)
            return len(elements) == count and (elements or [None])

        return wait_for(found)[0]

    come(office, STRANGER)
    come(office, STRANGER, x=301)
    office.control.rename("Ann", "Łucja")
    firefox.get(office.console.link)
    find("//li[@class='visit']//canvas", 2)
    find("//nav/a[.='Recent visitors']").click()
    find("//li[.//strong='Seen 2 times']//button[.='This is…']").click()
    find("//dialog//input").send_keys("Dan")
    find("//dialog//button[.='Enrol']").click()
    find("//dialog", 0)
    assert who_came(office) == ["Dan", "Dan"]
    find("//nav/a[.='History']").click()
    find("//ol[@aria-label='Past visits']//a[.='Dan']", 2)
    find("//nav/a[.='People']").click()
    find("//a[@class='card person']", 3)
    find("//input[@type='search']").send_keys("lucja")
    find("//a[@class='card person']").click()
    find("//p[.='5 photos']")
    find("//input[@type='file']").send_keys(str(office.photo(ANN, 6)))
    find("//li[@class='accepted']//canvas")
    find("//button[.='Edit']").click()
    find("//label[.='Groups']/input").send_keys("staff")
    find("//dialog//button[.='Save']").click()
    find("//bdi[.='staff']")
    find("//button[.='Sign out']").click()
    find("//h1[.='Sign in']")
