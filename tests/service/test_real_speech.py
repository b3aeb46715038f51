"""Recordings of real people, where they are at hand."""

import numpy as np
import pytest

from tests.service.harness import SHARED, shared
from tests.service.sounds import check_form, decode, edges, encode

CLEAN = ("librivox_", "arctic_", "praatio_")
NOT_ENGLISH = ("common_voice_ja", "mls_es")
TWO_SPEAKERS = "mfa_two_speakers.wav"
RECORDINGS = sorted(path.name for path in SHARED.glob("speech/*") if path.suffix in (".wav", ".flac", ".mp3", ".opus"))


@pytest.fixture(scope="module")
def aligned(listener):
    folder = shared("speech")
    texts = {name: (folder / name).with_suffix(".txt").read_text() for name in RECORDINGS if name != TWO_SPEAKERS}
    return {name: (listener.align((folder / name).read_bytes(), text), text) for name, text in texts.items()}


def test_every_english_recording_aligns(aligned):
    for name, (result, text) in aligned.items():
        if not name.startswith(NOT_ENGLISH):
            assert {word["status"] for word in check_form(result, text)["words"]} <= {"aligned", "silent"}, name


def test_the_clean_set_agrees_with_its_word_times(aligned):
    errors = np.concatenate(
        [
            np.abs(
                edges(result)
                - np.loadtxt(shared(f"speech/{name}").with_suffix(".words.tsv"), skiprows=1, usecols=(0, 1))
            )
            for name, (result, _) in aligned.items()
            if name.startswith(CLEAN)
        ]
    )
    print(f"mean word-edge error: {1000 * errors.mean():.1f} ms over {len(errors)} words")
    assert len(errors) == 100 and errors.mean() <= 0.023


def test_japanese_comes_back_unchanged_and_is_noticed(aligned):
    result, text = aligned["common_voice_ja_24511055.mp3"]
    assert "".join(word["text"] for word in check_form(result)["words"]) == "".join(text.split())
    assert result["segments"][0]["text"] == text.strip()
    assert result["language"] == "ja" and "detected_language" in [warning["code"] for warning in result["warnings"]]


def test_a_year_spans_both_its_spoken_words(listener, aligned):
    year = listener.align(shared("speech/LJ002-0020.wav").read_bytes(), "In 1813,")["words"][1]
    _, eighteen, thirteen = aligned["LJ002-0020.wav"][0]["words"]
    assert (year["text"], year["start"], year["end"]) == ("1813,", eighteen["start"], thirteen["end"])


def test_each_of_three_copies_is_in_its_own_third(listener, aligned):
    once, text = aligned["arctic_a0001.wav"]
    result = listener.align(encode(np.tile(decode(shared("speech/arctic_a0001.wav").read_bytes()), 3)), f"{text} " * 3)
    expected = np.concatenate([edges(once) + copy * once["duration"] for copy in range(3)])
    assert np.abs(edges(result) - expected).max() < 0.1


def test_the_transcript_of_another_recording(listener, aligned):
    result = listener.align(shared("speech/arctic_a0009.wav").read_bytes(), aligned["arctic_a0001.wav"][1])
    assert result["confidence"] < 0.2 and "low_confidence" in [warning["code"] for warning in result["warnings"]]


def test_a_channel_has_its_own_speech_on_the_files_time_axis(listener, aligned):
    first, second = (aligned[f"mfa_{name}_corpus.wav"] for name in ("acoustic", "cold"))
    result = listener.align(shared(f"speech/{TWO_SPEAKERS}").read_bytes(), second[1], channel=1)
    shifts = edges(check_form(result, second[1])) - edges(second[0])
    assert np.median(shifts) == pytest.approx(first[0]["duration"], abs=0.04) and not result["unmatched"]


def test_both_speakers_align_in_the_mix(listener):
    path = shared(f"speech/{TWO_SPEAKERS}")
    text = path.with_suffix(".txt").read_text()
    assert {word["status"] for word in check_form(listener.align(path.read_bytes(), text), text)["words"]} == {
        "aligned"
    }
