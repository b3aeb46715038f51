"""Recordings of real people, where they are at hand."""

import numpy as np
import pytest

from tests.service.harness import SHARED, shared
from tests.service.sounds import check_form, edges

CLEAN = ("librivox_", "arctic_", "praatio_")
NOT_ENGLISH = ("common_voice_ja", "mls_es")
RECORDINGS = sorted(path.name for path in SHARED.glob("speech/*") if path.suffix in (".wav", ".flac", ".mp3", ".opus"))


@pytest.fixture(scope="module")
def aligned(listener):
    folder = shared("speech")
    texts = {name: (folder / name).with_suffix(".txt").read_text() for name in RECORDINGS}
    return {name: (listener.align((folder / name).read_bytes(), text), text) for name, text in texts.items()}


def test_every_english_recording_aligns(aligned):
    for name, (result, text) in aligned.items():
        if not name.startswith(NOT_ENGLISH):
            warnings = [warning["code"] for warning in check_form(result, text)["warnings"]]
            assert "low_confidence" not in warnings, name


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
    assert len(errors) == 100 and errors.mean() <= 0.055


def test_japanese_comes_back_unchanged_with_a_warning(aligned):
    result, text = aligned["common_voice_ja_24511055.mp3"]
    assert "".join(word["text"] for word in check_form(result)["words"]) == "".join(text.split())
    assert result["segments"][0]["text"] == text.strip() and result["warnings"]
