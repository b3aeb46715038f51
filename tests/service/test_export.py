"""POST /v1/align/export and /v1/audio/wav"""

import numpy as np
import pytest

from alignd import ApiError, Client
from tests.service.sounds import SAMPLE, SAMPLE_TEXT, SAMPLE_WAV, decode, encode

FORMATS = ["textgrid", "ctm", "srt", "vtt", "ass", "vtt-words", "whisper"]
FIRST, REST = SAMPLE_TEXT.strip().split("end.")
TEXTS = {
    "prose": SAMPLE_TEXT.replace("word has", "word—has") + " — [laughs]\nNobody spoke these words.",
    "speakers": f"ANN: {FIRST}end.\nBOB: {REST}",
    "subtitles": f"1\n00:00:10,000 --> 00:00:12,500\n{FIRST}end.\n\n2\n00:00:12,600 --> 00:00:19,000\n{REST.strip()}"
    "\n\n3\n00:00:20,000 --> 00:00:21,000\nPurple cabbages\n",
}


@pytest.fixture(scope="module")
def client(listener):
    with Client(listener.url) as opened:
        yield opened


@pytest.mark.parametrize("extra", [[], ["phones"]])
@pytest.mark.parametrize("name", TEXTS)
def test_an_untouched_result_gives_the_files_of_its_alignment(client, name, extra):
    options = {"include": [*FORMATS, "tokens", *extra], "effort": "fast", "max_line_length": 30}
    result = client.align_audio(SAMPLE_WAV, TEXTS[name], **options)
    assert client.align_export(result, TEXTS[name], **options).files == result.files


def test_corrections_are_written_and_faults_refused(client):
    result = client.align_audio(SAMPLE_WAV, SAMPLE_TEXT, effort="fast")
    result.words[0].start = 0.001
    assert client.align_export(result, SAMPLE_TEXT, include=["ctm"]).files["ctm"].startswith("audio 1 0.001 ")
    for text, include, phrase in [
        ("Other words", ["srt"], "'Other'"),
        ("Every word", ["srt"], "differ"),
        (SAMPLE_TEXT, [], "format"),
    ]:
        with pytest.raises(ApiError, match=phrase):
            client.align_export(result, text, include=include)
    result.words[0].start = 500
    with pytest.raises(ApiError, match="'Every' cannot last"):
        client.align_export(result, SAMPLE_TEXT, include=["srt"])
    with pytest.raises(ApiError, match="required"):
        client.align_export(b"{}", SAMPLE_TEXT, include=["srt"])


def test_a_wav_has_the_samples_that_the_aligner_hears(client):
    stereo = encode(np.stack([SAMPLE[::-1], SAMPLE], 1), "flac", "flac")
    assert np.array_equal(decode(client.audio_wav(stereo, channel=1)), SAMPLE)
    for audio, options, phrase in [(b"not audio", {}, "not audio"), (stereo, {"channel": 2}, "channel")]:
        with pytest.raises(ApiError, match=phrase):
            client.audio_wav(audio, **options)
