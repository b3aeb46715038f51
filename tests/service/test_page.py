"""The page, in headless Chromium against real servers."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import PATIENCE, Server
from tests.service.sounds import RATE, SAMPLE, SAMPLE_WAV, encode

HTML = '<img src=x onerror="alert(1)"> <script>alert(2)</script>'
# The audio lacks the second line, and the text lacks the audio's last words.
TEXT = f"Every word has a <b>beginning</b> and an end. {HTML}\nNobody spoke these words.\nIn 1984, the station"
DROP = """([selector, files]) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.querySelector(selector).dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
# The share of columns in which the wave reaches well above its middle line.
LOUD_COLUMNS = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, canvas.height * 0.42, canvas.width, 1);
    return data.filter((value, index) => index % 4 == 3 && value > 200).length / canvas.width;
}"""

expect.set_options(timeout=PATIENCE * 100)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("the page is tested in Chromium, which is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """It must raise no error, open no alert, and ask nothing of another host."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        opened, faults, urls = context.new_page(), [], []
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
        opened.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        yield opened
        assert not faults and all(url.startswith((opened.url, "data:")) for url in urls)


def align(page, audio, text, name="talk.wav"):
    page.get_by_label("Recording", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": audio})
    page.get_by_role("textbox", name="Transcript").fill(text)
    page.get_by_role("button", name="Align").click()


def score(page, reference, hypothesis):
    page.get_by_role("tab", name="Score").click()
    page.get_by_role("textbox", name="Reference").fill(reference)
    page.get_by_role("textbox", name="Hypothesis").fill(hypothesis)
    page.get_by_role("button", name="Score").click()


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {label}").click()
    return download.value.suggested_filename, download.value.path().read_text()


def wait_for_waveform(page):
    expect(page.locator("#waveform")).to_have_attribute("aria-busy", "false")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert 0.2 < page.locator("#waveform").evaluate(LOUD_COLUMNS) < 0.95


def fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_aligning_hearing_and_downloading(page, listener):
    page.goto(listener.url)
    with listener.paused("heavy"):
        align(page, SAMPLE_WAV, TEXT)
        expect(page.get_by_role("progressbar")).to_be_visible()
    wait_for_waveform(page)
    words = page.locator("#transcript .word:not(.unmatched)")
    assert words.all_text_contents() == TEXT.split() and not page.locator("#aligned :is(img, script, b)").count()
    assert "spoke" in page.locator("#transcript .missing").all_text_contents()
    assert "stories" in page.locator("#transcript .unmatched").last.text_content().lower()

    name, content = downloaded(page, "JSON")
    station = json.loads(content)["words"][-1]
    assert (name, station["text"]) == ("talk.json", "station")
    for label, phrase in {"TextGrid": "IntervalTier", "SRT": ",", "VTT": "WEBVTT", "CTM": "talk 1 "}.items():
        name, content = downloaded(page, label)
        assert name.lower() == f"talk.{label.lower()}" and phrase in content and "station" in content

    page.evaluate("window.stopped = new Promise(done => document.querySelector('audio').onpause = done); 0")
    words.last.click()
    page.evaluate("stopped.then(() => 0)")
    start, end = page.locator("audio").evaluate("audio => [audio.played.start(0), audio.played.end(0)]")
    assert start == pytest.approx(station["start"], abs=0.01) and station["end"] - 0.01 <= end
    assert not page.locator("audio").evaluate("audio => audio.ended")

    for key, word in [("Home", "Every"), ("ArrowRight", "word"), ("ArrowDown", "Nobody"), ("ArrowUp", "Every")]:
        page.keyboard.press(key)
        expect(page.locator(".current:focus")).to_have_text(word)
    box = page.locator("#waveform").bounding_box()
    middle = (station["start"] + station["end"]) / 2 * RATE / len(SAMPLE)
    page.locator("#waveform").click(position={"x": box["width"] * middle, "y": 100})
    expect(page.locator("#chosen")).to_contain_text("“station”")
    assert fits_a_phone(page)


def test_dropped_files_errors_and_cancelling(page, listener):
    page.goto(listener.url)
    align(page, b"not audio", "a")
    expect(page.get_by_role("alert")).to_contain_text("not audio in a known format")
    files = [["a.TXT", list("Every word".encode("utf-16"))], ["a.flac", list(encode(SAMPLE[:14400], "flac", "flac"))]]
    page.evaluate(DROP, ["#audio-source", files])
    with listener.paused("heavy"):
        page.get_by_role("button", name="Align").click()
        listener.wait_for_queue(1)
        page.get_by_role("button", name="Cancel").click()
        listener.wait_for_queue(0)
    expect(page.get_by_role("button", name="Align")).to_be_focused()
    page.keyboard.press("Enter")
    wait_for_waveform(page)
    assert page.locator("#transcript .word").all_text_contents() == ["Every", "word"]


def test_scoring_on_a_server_with_a_key(page):
    with Server("--model", "none", "--workers", "1", "--api-key", "right") as server:
        page.goto(server.url)
        for key, hint in [("wrong", "kept until"), ("right", "refused")]:
            expect(page.get_by_role("dialog")).to_contain_text(hint)
            page.keyboard.type(f"{key}\n")
        expect(page.get_by_role("alert")).to_contain_text("no acoustic model")
        page.get_by_role("tab", name="Align").press("ArrowRight")
        expect(page.get_by_role("textbox", name="Reference")).to_be_visible()
        score(page, "one\ntwo", "one")
        expect(page.get_by_role("alert")).to_contain_text("utterance")
        score(page, "the cat sat\nall right\n" * 150, f"the <b>hat</b> sat {HTML}\nall right\n" * 150)
        expect(page.locator("#score-figures")).to_contain_text("100.00%")
    first = page.locator("#diff .row").first
    assert " ".join(first.locator("ins").all_text_contents()) == f"<b>hat</b> {HTML}"
    assert (
        first.locator("del").all_text_contents() == ["cat"] and not page.locator("#scored :is(img, script, b)").count()
    )
    assert page.locator("#confusions tr").first.locator("td").all_text_contents() == ["cat", "<b>hat</b>", "150"]
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#diff .row").count() == 150 and page.locator("#more").is_hidden()
    assert json.loads(downloaded(page, "JSON")[1])["errors"] == 750 and fits_a_phone(page)


def hour_long_result():
    words = [
        {
            "text": f"w{n}",
            "start": n * 0.36,
            "end": n * 0.36 + 0.3,
            "confidence": 0.4 if n == 9000 else 1,
            "status": "aligned",
        }
        for n in range(10_000)
    ]
    lines = (words[first : first + 10] for first in range(0, len(words), 10))
    segments = [{"text": " ".join(word["text"] for word in line), "start": line[0]["start"]} for line in lines]
    return {"duration": 3600, "confidence": 1, "words": words, "segments": segments, "unmatched": [], "warnings": []}


@pytest.mark.slow
def test_with_an_hour_a_frame_paints_only_what_is_in_view(page, server, tmp_path):
    """The model would take a quarter of an hour, so the result is made up. The audio is real."""
    (path := tmp_path / "hour.wav").write_bytes(encode(np.resize(SAMPLE, 3600 * RATE)))
    page.goto(server.url)
    show = """async result => {
        const {Viewer} = await import("./static/viewer.js");
        document.getElementById("aligned").hidden = false;
        await new Viewer(notice => {throw notice}).show(document.getElementById("hour").files[0], result);
    }"""
    page.evaluate("document.body.append(Object.assign(document.createElement('input'), {type: 'file', id: 'hour'}))")
    page.locator("#hour").set_input_files(path)
    page.evaluate(show, hour_long_result())
    wait_for_waveform(page)
    page.get_by_role("button", name="Next doubt").click()
    expect(page.locator(".current")).to_have_text("w9000")
    boxes = page.evaluate("""async () => {
        const pen = document.getElementById("waveform").getContext("2d");
        const frame = () => new Promise(requestAnimationFrame);
        await frame();
        let count = 0;
        pen.fillRect = () => count++;
        document.getElementById("zoom-in").click();
        await frame();
        return count;
    }""")
    assert 1000 < boxes < 1500
