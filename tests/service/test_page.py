"""The page, in headless Chromium against real servers."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import PATIENCE, Server
from tests.service.sounds import RATE, SAMPLE, SAMPLE_TEXT, SAMPLE_WAV, encode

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
    const {data} = canvas.getContext("2d").getImageData(0, canvas.height * 0.48, canvas.width, 1);
    return data.filter((value, index) => index % 4 == 3 && value > 200).length / canvas.width;
}"""
# The labels of the next frame that are in the lane of phones.
PHONE_LABELS = """async canvas => {
    const labels = [];
    canvas.getContext("2d").fillText = (text, x, y) => y > 28 && y < 50 && labels.push(text);
    document.getElementById("scroll").dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    delete canvas.getContext("2d").fillText;
    return labels;
}"""

expect.set_options(timeout=PATIENCE * 100)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("the page is tested in Chromium, which is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def phone_server():
    with Server("--model", "alignd-phones", "--workers", "1") as running:
        yield running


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


def played(page, click):
    """Where the player started and stopped after a click."""
    page.locator("audio").evaluate("""audio => {
        audio.addEventListener("seeking", () => (window.from = audio.currentTime), {once: true});
        window.stopped = new Promise(done => (audio.onpause = () => done([from, audio.currentTime])));
    }""")
    click()
    return page.evaluate("stopped")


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

    page.get_by_role("button", name="Zoom out").click()
    start, end = played(page, words.last.click)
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


def test_phones_are_drawn_listed_and_played(page, phone_server):
    page.goto(phone_server.url)
    align(page, SAMPLE_WAV, SAMPLE_TEXT.replace("station", "stayshen"))
    wait_for_waveform(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#align-figures")).to_contain_text("heard by the large model0:00.0")
    word = json.loads(downloaded(page, "JSON")[1])["words"][1]
    assert [phone["phone"] for phone in word["phones"]] == ["W", "ER1", "D"]

    page.get_by_role("button", name="word", exact=True).press("ArrowLeft")
    page.get_by_role("button", name="Zoom in").click()
    labels = " ".join(page.locator("#waveform").evaluate(PHONE_LABELS))
    assert "W ER1 D" in labels and "T W EH1 L V" not in labels

    # The view starts at or near 0, and the window over the overview says exactly where.
    vowel, box = word["phones"][1], page.locator("#waveform").bounding_box()
    left, width = page.locator("#window").evaluate("({style}) => [style.left, style.width].map(parseFloat)")
    x = ((vowel["start"] + vowel["end"]) / 2 * RATE / len(SAMPLE) * 100 - left) / width * box["width"]
    start, end = played(page, lambda: page.locator("#waveform").click(position={"x": x, "y": 40}))
    assert start == pytest.approx(vowel["start"], abs=0.005) and end >= vowel["end"] - 0.005
    expect(page.locator("#phones [aria-current=true] strong")).to_have_text("ER1")
    for button, phone in zip(page.locator("#phones button").all(), word["phones"], strict=True):
        score, time, length = map(float, re.findall(r"(?:score |0:|for )([\d.]+)", button.inner_text()))
        assert score == pytest.approx(100 * phone["confidence"], abs=0.51)
        assert (time, time + length / 1000) == pytest.approx((phone["start"], phone["end"]), abs=0.0011)
    last = page.locator("#phones button").last
    assert played(page, lambda: last.press("Enter"))[0] == pytest.approx(word["phones"][2]["start"], abs=0.005)
    expect(last).to_be_focused()

    expect(page.locator("#transcript .guessed")).to_have_text(["stayshen"])
    page.locator("#transcript .guessed").click()
    expect(page.locator("#chosen")).to_contain_text("guessed")
    page.get_by_text("More options").click()
    assert fits_a_phone(page)


def test_the_ctm_has_words_with_phones_or_without(page, phone_server):
    page.goto(phone_server.url)
    align(page, SAMPLE_WAV, f"{SAMPLE_TEXT} —", name="my talk;1.wav")
    assert '"phones"' in downloaded(page, "TextGrid")[1]
    name, phones = downloaded(page, "Phone CTM")
    assert name == "my talk;1.phones.ctm" and phones.split()[4] == "EH1"
    ours = [line.split() for line in downloaded(page, "CTM")[1].splitlines()]

    page.get_by_label("Time the phones too").uncheck()
    page.get_by_role("button", name="Align").click()
    assert '"phones"' not in downloaded(page, "TextGrid")[1] and not page.get_by_text("Phone CTM").count()
    servers = [line.split() for line in downloaded(page, "CTM")[1].splitlines()]
    assert [line[4] for line in servers] == SAMPLE_TEXT.split()
    for our, its in zip(ours, servers, strict=True):
        assert our[:2] + our[4:5] == its[:2] + its[4:5]
        assert [float(our[n]) for n in (2, 3, 5)] == pytest.approx([float(its[n]) for n in (2, 3, 5)], abs=0.0021)
    assert not page.locator("#waveform").evaluate(PHONE_LABELS)


def test_the_options_of_phones(page, phone_server):
    def phones_of(text):
        page.get_by_role("button", name=text, exact=True).click()
        return page.locator("#phones strong").all_text_contents()

    clip = encode(SAMPLE[:14400])
    page.goto(phone_server.url)
    page.evaluate(DROP, ["#text-source", [["my.DICT", list("word W AO1 D\r\n".encode("utf-16"))]]])
    page.get_by_label("Effort").select_option("fast")
    page.get_by_label("Phone symbols").select_option("IPA")
    align(page, clip, "Every word")
    assert phones_of("word") == ["w", "ɔ", "d"]
    assert json.loads(downloaded(page, "JSON")[1])["effort"]["asked"] == "fast"

    page.get_by_role("button", name="Remove").click()
    page.get_by_role("textbox", name="Dictionary").fill("word W <b>ER1</b> 7?")
    align(page, clip, "Every word")
    expect(page.get_by_role("alert")).to_contain_text("line 1")
    page.get_by_role("textbox", name="Dictionary").fill("")
    page.get_by_label("The words are written in IPA").check()
    align(page, clip, "ɛvɹi wɜːd")
    assert phones_of("wɜːd") == ["w", "ɜː", "d"]

    page.get_by_label("Audio track").fill("1")
    align(page, clip, "ɛvɹi wɜːd")
    expect(page.get_by_role("alert")).to_contain_text("track")


def test_phones_are_text_and_coloured_by_their_scores(page, phone_server):
    """No dictionary gets such symbols past the server, so the reply is made up."""
    scores = {"<b>a</b>": 0.8, "&amp;": 0.5, "<img src=x>": 0.49}
    phones = [
        {"phone": phone, "start": n / 4, "end": (n + 1) / 4, "confidence": score}
        for n, (phone, score) in enumerate(scores.items())
    ]
    reply = phone_server.align(encode(SAMPLE[:14400]), "Every word")
    reply["words"][0] |= {"start": 0, "end": 0.75, "phones": phones}
    reply["words"][1] |= {"start": 0.75, "phones": []}
    reply["effort"]["thorough_seconds"] = 0.4
    page.route("**/v1/align/audio", lambda route: route.fulfill(json=reply))
    page.goto(phone_server.url)
    align(page, encode(SAMPLE[:14400]), "Every word")
    page.get_by_role("button", name="Every").click()
    expect(page.locator("#phones strong")).to_have_text(list(scores))
    expect(page.locator("#phones button")).to_have_class(["sure", "unsure", "doubtful"])
    expect(page.locator("#align-figures")).to_contain_text("heard by the large model0:00.4")
    assert page.locator("#waveform").evaluate(PHONE_LABELS) == list(scores)
    pixel = "(canvas, x) => [...canvas.getContext('2d').getImageData(canvas.width * x / 0.9, 31, 1, 1).data]"
    green, amber, red = (page.locator("#waveform").evaluate(pixel, phone["start"] + 0.03) for phone in phones)
    assert green[0] < amber[0] < red[0] and not page.locator("#aligned :is(img, b)").count()


def test_languages_are_offered_and_the_phone_model_is_enough(page, phone_server):
    languages = [{"tag": "es", "name": "Spanish", "available": True}, {"tag": "th", "name": "Thai", "available": False}]
    info = phone_server.info() | {"languages": languages, "models": [{"name": "large", "state": "failed"}]}
    page.route("**/v1/info", lambda route: route.fulfill(json=info))
    page.goto(phone_server.url)
    expect(page.get_by_label("Language")).to_have_attribute("placeholder", "detect")
    offered = page.get_by_label("Language").evaluate("input => [...input.list.options].map(o => [o.value, o.label])")
    assert offered == [["es", "Spanish"]] and page.get_by_role("alert").is_hidden()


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
            "phones": [
                {"phone": "AH0", "start": n * 0.36 + at, "end": n * 0.36 + at + 0.1, "confidence": 1}
                for at in (0, 0.1, 0.2)
            ],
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
