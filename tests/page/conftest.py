import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.page.pages import KEY
from tests.service.harness import Server


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("the page is tested in Chromium, which is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def phone_server():
    """It has a key, as a server that is shared does."""
    with Server("--model", "alignd-phones", "--workers", "1", "--api-key", KEY) as running:
        running.http.headers["Authorization"] = f"Bearer {KEY}"
        yield running


@pytest.fixture
def blank(browser):
    """It must raise no error, open no alert, and ask nothing of another host."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        opened, faults, urls = context.new_page(), [], []
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
        opened.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        yield opened
        assert not faults and all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in urls)


@pytest.fixture
def page(blank, phone_server):
    """The page of the server with a key, once the key is given."""
    blank.goto(phone_server.url)
    blank.get_by_label("API key").fill(KEY)
    blank.get_by_role("button", name="Continue").click()
    return blank
