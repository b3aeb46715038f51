"""Cues made from prose, and the files that have a time on each word, checked with other people's readers."""

import json
import re
import subprocess
from itertools import pairwise

import numpy as np
import pysubs2
import pytest
import webvtt

from alignd.outputs.breaks import Piece, cue_breaks, wrapped
from alignd.schemas.audio import CueRules
from tests.deploy.tools import find
from tests.service.harness import result as json_of
from tests.service.sounds import SAMPLE_TEXT, SAMPLE_WAV
from tests.service.test_cue_formats import ASS

FIRST, SECOND = SAMPLE_TEXT.splitlines()
PROSE = (
    "When the long and rather tedious meeting was over, the chairman turned to Mr. Smith and Dr. J. R. Jones and asked "
    "them both to stay behind. They did so, although neither of them could think of a reason for it."
)


@pytest.mark.parametrize("length", range(16, 60, 3))
@pytest.mark.parametrize("lines", [1, 2, 3])
@pytest.mark.parametrize("by_clauses", [True, False])
def test_cues_keep_the_rules(length, lines, by_clauses):
    rules = CueRules(max_line_length=length, max_lines=lines, max_duration=4.0, break_at_clauses=by_clauses)
    pieces = [Piece(word + " ", 0.3 * place, 0.3 * place + 0.3) for place, word in enumerate(PROSE.split())]
    parts = cue_breaks(pieces, rules)
    cues = [wrapped([pieces[place].text for place in part], rules) for part in parts]
    assert " ".join(cues).split() == PROSE.split() and max(map(len, parts)) * 0.3 <= 4
    assert all(cue.count("\n") < lines and max(map(len, cue.split("\n"))) <= length for cue in cues)
    assert not any(cue.endswith(("Mr.", "Dr.", " J.", " R.")) for cue in cues)


def test_cues_and_rows_break_at_clauses():
    pieces = [
        Piece(word + " ", 0.3 * place, 0.3 * place + 0.3)
        for place, word in enumerate(PROSE.replace(" both", "").replace(" behind", "").split())
    ]
    cues = [wrapped([pieces[place].text for place in part], CueRules()) for part in cue_breaks(pieces, CueRules())]
    assert cues[0].endswith("over,") and cues[-2].endswith("stay.")
    assert wrapped([word + " " for word in SECOND.split()], CueRules()).split("\n")[0] == "In nineteen eighty-four,"


def test_a_cue_stays_on_long_enough_to_read_but_not_into_the_next(listener):
    def cues(**rules):
        text = listener.post_audio(SAMPLE_WAV, SAMPLE_TEXT, format="srt", **rules).text
        return [(cue.start, cue.end) for cue in pysubs2.SSAFile.from_string(text)]

    brief, slow = cues(reading_speed=100), cues(reading_speed=5)
    assert brief[0][1] < brief[1][0] == slow[1][0] == slow[0][1]
    assert len(cues(max_duration=1.5)) > 3 and len(cues(max_line_length=20, max_lines=1)) > 4


@pytest.fixture(scope="module")
def written(listener):
    text = f"ANN: {FIRST.replace('has a', 'has {a}')}\nBOB: {SECOND.replace(',', ' & <3')}"
    return listener.align(SAMPLE_WAV, text, include="ass,vtt-words,whisper")


def timed(result):
    return [word for word in result["words"] if word["start"] is not None]


def karaoke_starts(event):
    starts, reached = {}, event.start / 1000
    for length, text in re.findall(r"\{\\k(\d+)\}((?:\{\\[^k][^}]*\}|[^{])*)", event.text):
        if text:
            starts[reached] = text
        reached += int(length) / 100
    return starts


def test_karaoke(written):
    events = pysubs2.SSAFile.from_string(written["files"]["ass"])
    assert [event.name for event in events] == ["ANN", "BOB"] and "has ｛a｝" in events[0].plaintext
    starts = [start for event in events for start in karaoke_starts(event)]
    assert starts == pytest.approx([word["start"] for word in timed(written)], abs=0.006)


def test_ffmpeg_lights_the_words_one_by_one(written, tmp_path):
    (tmp_path / "out.ass").write_text(written["files"]["ass"])
    source = "color=black:640x360:rate=4:duration=2,ass=out.ass"
    command = [find("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", source, "-pix_fmt", "gray", "-f", "rawvideo", "-"]
    frames = np.frombuffer(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout, np.uint8)
    lit = (frames.reshape(8, -1) > 220).sum(1)[1:]
    assert (np.diff(lit) >= 0).all() and len(set(lit)) > 3


def test_a_retimed_ass_file_keeps_its_styles_and_its_other_events(listener):
    text = ASS.replace("Four & {\\k20}five", SECOND).replace("0:01:01.00,0:01:02.25", "0:00:04.00,0:00:08.00")
    text = text.replace("One,", "Every").replace("two\\Nthree.", FIRST[6:].replace(" and", "\\Nand"))
    before, result = pysubs2.SSAFile.from_string(text), listener.align(SAMPLE_WAV, text, include="ass,srt")
    after = pysubs2.SSAFile.from_string(result["files"]["ass"])
    assert after.styles == before.styles and after.info["Title"] == "Test"
    assert [(e.type, e.style, e.layer, e.plaintext) for e in after] == [
        (e.type, e.style, e.layer, e.plaintext) for e in before
    ]
    assert after[2].text.startswith("{\\an8\\i1}{\\k") and (after[2].start, after[2].end) == (
        after[3].start,
        after[3].end,
    )
    assert list(karaoke_starts(after[0])) == pytest.approx([word["start"] for word in result["words"][8:]], abs=0.006)
    assert after[4].start == after[0].start and "<i>Every</i> word" in result["files"]["srt"]
    plain = listener.post_audio(SAMPLE_WAV, text, format="ass", karaoke="false").text
    assert [event.text for event in pysubs2.SSAFile.from_string(plain)] == [event.text for event in before]


def test_webvtt_with_word_times(listener, written):
    first, second = webvtt.from_string(written["files"]["vtt-words"]).captions
    assert "&amp;" in second.raw_text and "&lt;3" in second.raw_text
    tags = re.findall(r"<00:00:([\d.]+)>", first.raw_text + second.raw_text)
    assert list(map(float, tags)) == pytest.approx([word["start"] for word in timed(written)], abs=0.002)
    assert float(first.start[6:]) < float(tags[0]) and all(a < b for a, b in pairwise(tags))
    again = listener.align(SAMPLE_WAV, written["files"]["vtt-words"], include="vtt-words")
    assert again["files"]["vtt-words"] == written["files"]["vtt-words"]


def test_whisperx_json_reads_back(listener, written):
    shaped = json.loads(written["files"]["whisper"])
    assert shaped["language"] == "en" and [each["speaker"] for each in shaped["segments"]] == ["ANN", "BOB"]
    assert shaped["word_segments"] == [word for each in shaped["segments"] for word in each["words"]]
    first = timed(written)[0]
    assert shaped["word_segments"][0] == pytest.approx(
        {"word": "Every", "start": first["start"], "end": first["end"], "score": first["confidence"], "speaker": "ANN"},
        abs=0.001,
    )
    assert len(pysubs2.load_from_whisper(shaped)) == 2
    again = listener.align(SAMPLE_WAV, written["files"]["whisper"])["segments"]
    assert all(segment.pop("cue")["found"] for segment in again) and again == written["segments"]


def test_elevenlabs_white_space_is_an_option(listener):
    def words(**fields):
        data = {"text": SAMPLE_TEXT.strip(), **fields}
        return json_of(listener.http.post("/v1/forced-alignment", files={"file": SAMPLE_WAV}, data=data))["words"]

    spaced = words(spacing="true")
    assert spaced[::2] == words() and "".join(word["text"] for word in spaced) == SAMPLE_TEXT.strip()
    assert all(earlier["end"] == later["start"] for earlier, later in pairwise(spaced))
