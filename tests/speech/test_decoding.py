"""From a file to mono samples: the stream, the mix, the time axis and the limit."""

import gc
import io
import struct

import numpy as np
import psutil
import pytest

from alignd.audio.decoding import Recording
from alignd.corpus.sound import open_sound
from alignd.errors import Invalid, TooLarge
from tests.service.sounds import RATE, SAMPLE, decode, encode, silence
from tests.speech.media import broadcast, decoded, likeness, with_tracks

FORMATS = [
    ("wav", "pcm_s16le"),
    ("wav", "pcm_f32le"),
    ("flac", "flac"),
    ("mp3", "libmp3lame"),
    ("ogg", "libopus"),
    ("ipod", "aac"),
    ("matroska", "flac"),
    ("mpegts", "mp2"),
]
SPEECH = SAMPLE[: 40 * 1152]  # whole frames of MPEG audio
SECONDS = len(SPEECH) / RATE
MP2_DELAY = 481


def noise(level, *shape):
    return np.random.default_rng(0).normal(0, level * SAMPLE.std(), (len(SAMPLE), *shape)).astype(np.float32)


def cut(tmp_path, data, *spans, track=None):
    (path := tmp_path / "a").write_bytes(data)
    with open_sound(str(path), {"track": track}) as sound:
        return [decoded(sound.wav(*span, with_layout=True)[0]) for span in spans]


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_the_samples_are_ffmpegs_and_the_same_each_time(container, codec):
    data = encode(np.r_[SAMPLE, SAMPLE[: RATE // 2]], container, codec, 48000)
    file = io.BytesIO(data)
    first, second = (np.concatenate(list(Recording(file, RATE, None, 60).chunks())) for _ in range(2))
    assert np.array_equal(first, second)
    np.testing.assert_allclose(first, decode(data), atol=1e-4)


@pytest.mark.parametrize("size", [0, 2**32 - 1, 10**9, 1000])
def test_a_wav_with_a_wrong_size_reads_as_in_ffmpeg(size):
    data = encode(SAMPLE)
    at = data.index(b"data") + 4
    data = data[:at] + struct.pack("<I", size) + data[at + 4 :]
    assert np.array_equal(decoded(data, most_seconds=10), SAMPLE[:500] if size == 1000 else SAMPLE)


def test_a_rate_and_layout_that_change_midway():
    data = encode(SPEECH, "adts", "aac", 32000) + encode(np.stack([SPEECH] * 2, 1), "adts", "aac", 32000)
    samples = decoded(data)
    assert likeness(samples[1024 // 2 :], SPEECH) > 0.95 and likeness(samples[len(samples) // 2 + 512 :], SPEECH) > 0.95


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "alac")])
@pytest.mark.parametrize(("default", "track", "taken"), [(1, None, 1), (0, None, 0), (None, None, 0), (1, 0, 0)])
def test_the_default_stream_is_taken_unless_one_is_chosen(tmp_path, container, codec, default, track, taken):
    tracks = [SPEECH[::-1], SPEECH]
    data = with_tracks(tracks, default, container, codec)
    assert likeness(decoded(data, track=track), tracks[taken]) > 0.999
    assert likeness(cut(tmp_path, data, (1, 2), track=track)[0], tracks[taken][RATE:]) > 0.9


@pytest.mark.parametrize("option", ["track", "channel"])
def test_a_track_or_channel_that_is_not_there(option):
    with pytest.raises(Invalid, match=f"{option} is 1, but the .* has 1") as caught:
        decoded(encode(SPEECH), **{option: 1})
    assert caught.value.field == option


@pytest.mark.parametrize(("level", "least"), [(0, 0.999), (0.1, 0.99), (1, 0.75)])
def test_stereo_that_is_out_of_phase_keeps_its_speech(level, least):
    data = encode((np.stack([SAMPLE, -0.9 * SAMPLE], 1) + noise(level, 2)) / 2, codec="pcm_f32le")
    assert likeness(decoded(data), SAMPLE) > least


def test_the_phase_may_change_within_a_recording():
    left = np.tile(SAMPLE[: 8 * RATE], 3)
    right = left * np.repeat([1, -1, 1], 8 * RATE)
    assert likeness(decoded(encode(np.stack([left, right], 1))), left) > 0.999


@pytest.mark.parametrize("other", [SAMPLE * 0.5, SAMPLE[::-1], SAMPLE * 0, noise(1)], ids=range(4))
def test_other_stereo_is_the_mean_even_with_opposite_offsets(other):
    stereo = np.stack([SAMPLE + 0.2, other - 0.2], 1).astype(np.float32)
    np.testing.assert_allclose(decoded(encode(stereo, codec="pcm_f32le")), stereo.mean(1), atol=1e-6)


@pytest.mark.parametrize(("channels", "container", "codec"), [(6, "flac", "flac"), (8, "wav", "pcm_s16le")])
def test_the_centre_of_surround_sound_leads(tmp_path, channels, container, codec):
    surround = np.tile(noise(3, 1), channels) / 4
    surround[:, 2] = SAMPLE / 4
    data = encode(surround, container, codec)
    assert likeness(surround.mean(1), SAMPLE) < 0.1 and likeness(decoded(data), SAMPLE) > 0.97
    assert likeness(cut(tmp_path, data, (0, 3))[0], SAMPLE) > 0.97
    assert likeness(decoded(data, channel=0), surround[:, 0]) > 0.999


def test_surround_sound_with_an_idle_centre_keeps_the_other_channels():
    surround = noise(0.001, 6)
    surround[:, 0] += SAMPLE
    assert likeness(decoded(encode(surround)), SAMPLE) > 0.999


@pytest.mark.parametrize(
    ("second_start", "gap"), [(5000, 0), (115 + SECONDS, 0), (3, 0), (100, 0), (102 + SECONDS, 2)], ids=str
)
def test_a_jump_in_a_broadcasts_clock_is_closed_and_a_dropout_stays(tmp_path, second_start, gap):
    data = broadcast([(100, SPEECH[::-1])]) + broadcast([(second_start, SPEECH)])
    samples = decoded(data, most_seconds=10)
    assert len(samples) == pytest.approx((2 * SECONDS + gap) * RATE, abs=2)
    assert likeness(samples[-len(SPEECH) + MP2_DELAY :], SPEECH) > 0.99
    starts = [1, 1.5, SECONDS + gap + 1, 0.25]
    for start, stretch in zip(starts, cut(tmp_path, data, *((start, start + 1) for start in starts)), strict=True):
        assert len(stretch) == RATE and likeness(stretch, samples[round(start * RATE) :]) > 0.99


def test_a_dropout_after_a_jump_stays():
    data = broadcast([(100, SPEECH)]) + broadcast([(3, SPEECH), (5 + SECONDS, SPEECH)])
    assert len(decoded(data)) == pytest.approx((3 * SECONDS + 2) * RATE, abs=2)


def test_a_long_gap_stays_if_the_picture_plays_on():
    data = broadcast([(1, SPEECH), (31, SPEECH)], picture=range(1, 35))
    assert len(decoded(data)) / RATE == pytest.approx(30 + SECONDS, abs=0.05)


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_audio_past_the_limit_is_refused_before_it_is_decoded(container, codec):
    data = encode(np.r_[SPEECH, silence(4)], container, codec, 48000)
    with pytest.raises(TooLarge, match=r"(lasts [67]\.\d seconds, which is more|is longer) than the limit of 5 s"):
        Recording(io.BytesIO(data), RATE, None, 5)
    assert len(decoded(data, most_seconds=7)) >= 6.88 * RATE


def flac_stating(samples, seconds):
    data = bytearray(encode(samples, "flac", "flac"))
    data[22:26] = struct.pack(">I", seconds * RATE)
    return bytes(data)


def test_a_header_that_overstates_refuses_nothing():
    mp3 = bytearray(encode(SPEECH, "mp3", "libmp3lame"))
    at = mp3.index(b"Info") + 8
    mp3[at : at + 4] = struct.pack(">I", 10**6)
    for data in (flac_stating(SPEECH, 50_000), bytes(mp3)):
        recording = Recording(io.BytesIO(data), RATE, None, 5)
        assert recording.expected_seconds == 5 and likeness(np.concatenate(list(recording.chunks())), SPEECH) > 0.95


@pytest.mark.parametrize("stated", [0, 1])
def test_a_header_that_understates_does_not_lift_the_limit(stated):
    with pytest.raises(TooLarge, match="the audio is longer than the limit of 5 seconds"):
        decoded(flac_stating(SAMPLE, stated), most_seconds=5)


def test_decoding_and_cutting_leave_no_threads(tmp_path):
    data, process = encode(SPEECH, "ogg", "libopus"), psutil.Process()
    gc.disable()
    try:
        before = process.num_threads()
        for _ in range(10):
            assert len(decoded(data)) and cut(tmp_path, data, (0, 1))
        assert process.num_threads() < before + 10
    finally:
        gc.enable()
