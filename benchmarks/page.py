"""Finds the page's longest task in Chromium, with an hour of audio and with 100,000 words by character."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.corpus import corpus
from tests.page.pages import finished
from tests.service.harness import Server
from tests.service.sounds import RATE, SAMPLE, SAMPLE_TEXT, encode

# Browsers report only tasks and frames of 50 ms or more. A frame includes its layout and painting.
WATCH = """window.longest = 0;
for (const type of ["longtask", "long-animation-frame"]) new PerformanceObserver(list => {
    for (const {duration, blockingDuration} of list.getEntries())
        longest = Math.max(longest, type == "longtask" ? duration : blockingDuration && blockingDuration + 50);
}).observe({type, buffered: true});"""
WORDS = 100_000


@contextmanager
def row(page: Page, name: str) -> Iterator[None]:
    page.evaluate("longest = 0")
    yield
    page.wait_for_timeout(500)
    longest = page.evaluate("longest")
    print(f"| {name} | {f'{longest:.0f}' if longest else 'under 50'} |", flush=True)


def align(page: Page, folder: Path) -> None:
    copies = round(3600 * RATE / len(SAMPLE))
    (folder / "hour.flac").write_bytes(encode(np.tile(SAMPLE, copies), "flac", "flac"))
    (folder / "hour.txt").write_text(" ".join([SAMPLE_TEXT.strip()] * copies))
    page.locator("#audio-source input").set_input_files([folder / "hour.flac", folder / "hour.txt"])
    with row(page, "An hour of audio: aligning, showing and drawing it"):
        page.locator("#align-form .primary").click()
        expect(page.locator("#waveform")).to_have_attribute("aria-busy", "false", timeout=300_000)
    with row(page, "Choosing the last word, zooming right out, moving a boundary, playing, saving"):
        page.locator("#transcript .word").first.press("End")
        for _ in range(11):
            page.locator("#zoom-out").click()
        page.locator("#chosen-end").press("ArrowDown")
        page.locator("#play").click()
        with page.expect_download():
            page.locator("#downloads button").nth(1).click()
    with row(page, "Reloading"):
        page.reload()
        expect(page.locator("#waveform")).to_have_attribute("aria-busy", "false")


def score(page: Page, folder: Path, separator: str, shape: str) -> None:
    sides = corpus()
    count = int(np.searchsorted(np.cumsum([len(text.split()) for text in sides[0]]), WORDS)) + 1
    for name, side in zip(("ref", "hyp"), sides, strict=True):
        (folder / name).write_text(separator.join(side[:count]) + "\n")
    page.locator("#score-tab").click()
    page.locator("#reference-source input").set_input_files([folder / "ref", folder / "hyp"])
    page.locator("[name=unit]").select_option("char")
    with row(page, f"100,000 words by character, {shape}: scoring, searching, showing more, reloading"):
        page.locator("#score-form .primary").click()
        finished(page)
        expect(page.locator("#score-form .error")).to_be_hidden()
        page.locator("[type=search]").fill("a")
        page.locator("#report button:visible").last.click()
        page.wait_for_timeout(500)
        before = page.evaluate("longest")
        page.reload()
        expect(page.locator(".passage").first).to_be_attached()
        page.evaluate(f"longest = Math.max(longest, {before})")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__).parse_args()
    with (
        Server("--model", "alignd-phones") as server,
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as name,
    ):
        page = playwright.chromium.launch_persistent_context(
            f"{name}/profile", executable_path=shutil.which("chromium")
        ).new_page()
        page.add_init_script(WATCH)
        page.goto(server.url)
        print("| step | longest task, ms |\n|---|--:|")
        align(page, Path(name))
        score(page, Path(name), " ", "as one utterance")
        score(page, Path(name), "\n", "as a test set")


if __name__ == "__main__":
    main()
