"""The page's main paths in Firefox, which Playwright cannot drive."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from tests.page.pages import HEARD, KEY, RECORD, is_stretch
from tests.service.harness import PATIENCE
from tests.service.sounds import SAMPLE, SAMPLE_TEXT, decode, encode


class Firefox(webdriver.Firefox):
    def until(self, condition):
        return WebDriverWait(self, PATIENCE / 10, 0.05).until(lambda _: self.execute_script(f"return {condition}"))

    def find(self, selector):
        return self.until(f"document.querySelector({selector!r})")

    def shows(self, selector, text):
        self.until(f"document.querySelector({selector!r})?.innerText.includes({text!r})")


@pytest.fixture(scope="module")
def firefox(phone_server):
    if not (path := shutil.which("firefox-esr")) or not (driver := shutil.which("geckodriver")):
        pytest.skip("firefox-esr or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = path
    options.add_argument("--headless")
    options.set_preference("media.cubeb.force_mock_context", True)  # a machine may have no sound card
    with Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.get(phone_server.url)
        browser.find("dialog[open] input").send_keys(KEY)
        browser.find("dialog .primary").click()
        browser.until("document.querySelector('#languages option')")
        yield browser


def test_aligning_hearing_mending_and_reloading(firefox, phone_server, tmp_path):
    (path := tmp_path / "talk.mp3").write_bytes(mp3 := encode(SAMPLE, "mp3", "libmp3lame"))
    firefox.find("#align-tab").click()
    firefox.find("#audio-source input").send_keys(str(path))
    firefox.find("#text-source textarea").send_keys(SAMPLE_TEXT.replace("beginning", "finish"))
    firefox.find("#align-form .primary").click()
    words = "#transcript .word:not(.unmatched)"
    firefox.until(f"[...document.querySelectorAll({words!r})].find(word => word.textContent == 'finish')").send_keys(
        webdriver.Keys.F2
    )
    firefox.switch_to.active_element.send_keys("beginning", webdriver.Keys.ENTER)
    firefox.until("document.querySelector('#text-source textarea').value.includes('beginning')")
    firefox.refresh()
    firefox.shows("#transcript", "has a beginning")
    firefox.find("#waveform[aria-busy=false]")
    firefox.execute_script(f"({RECORD})()")
    firefox.find(f"{words}:nth-child(2)").click()
    firefox.until(HEARD)
    word = phone_server.align(mp3, SAMPLE_TEXT)["words"][1]
    assert is_stretch(firefox.execute_script("return recorded.flat()"), decode(mp3), word)


def test_scoring_searching_and_reloading(firefox):
    firefox.find("#score-tab").click()
    firefox.find("#reference-source textarea").send_keys("the cat sat\nthe end")
    firefox.find("#hypothesis-source textarea").send_keys("the hat sat\nthe end")
    firefox.find("#score-form .primary").click()
    firefox.shows("#score-figures", "20.00%")
    firefox.refresh()
    firefox.shows("#confusions", "hat")
    firefox.find("[type=search]").send_keys("end")
    assert firefox.find("#diff .passage").get_property("textContent").strip() == "the end"
