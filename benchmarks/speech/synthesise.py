"""Makes the synthetic set: Piper voices read sentences.txt, and PocketSphinx's aligner labels the words.

It needs `pip install piper-tts pocketsphinx huggingface_hub av`, which the service does not.
"""

import re
import wave
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from pocketsphinx import Decoder

FOLDER = Path(__file__).parents[2] / ".bench-data/synthetic"
VOICES = "en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"
RATE = 16000


def load_voice(name: str) -> PiperVoice:
    stem = f"en/{name.replace('-', '/')}/{name}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{stem}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", stem))


def speak(voice: PiperVoice, text: str, rng: np.random.Generator) -> NDArray[np.int16]:
    """At a random pace, between pauses, over noise 25 to 50 dB below the speech."""
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=rng.uniform(0.85, 1.2)))
    frame = av.AudioFrame.from_ndarray(np.concatenate([c.audio_float_array for c in chunks])[None], "flt", "mono")
    frame.sample_rate = voice.config.sample_rate
    resampler = av.AudioResampler("flt", "mono", RATE)
    speech = np.concatenate([part.to_ndarray()[0] for given in (frame, None) for part in resampler.resample(given)])
    padded = np.pad(speech, rng.integers(RATE // 8, RATE // 2, 2))
    noise = np.convolve(rng.normal(size=len(padded)), 0.9 ** np.arange(40), "same")
    noisy = padded + noise / noise.std() * speech.std() * 10 ** (-rng.uniform(25, 50) / 20)
    return (noisy * 20000).astype(np.int16)


def degrade(samples: NDArray[np.int16], rng: np.random.Generator) -> NDArray[np.int16]:
    """Muffled, in an echoing room and over loud noise, so that the model mishears much of it."""
    room = np.r_[1, 0.06 * rng.normal(size=RATE // 4) * np.exp(-np.arange(RATE // 4) / 700)]
    heard = np.convolve(np.convolve(samples, room)[: len(samples)], np.hanning(9), "same")
    noisy = heard + rng.normal(size=len(heard)) * heard.std() * 10 ** (-rng.uniform(8, 18) / 20)
    return (noisy / np.abs(noisy).max() * 20000).astype(np.int16)


def save(stem: Path, samples: NDArray[np.int16], text: str) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".txt").write_text(text + "\n")
    with wave.open(str(stem.with_suffix(".wav")), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


def label(decoder: Decoder, samples: NDArray[np.int16], text: str) -> list[tuple[float, float, str]]:
    decoder.set_align_text(" ".join(re.findall(r"[a-z']+", text.lower())))
    for is_second_pass in (False, True):
        if is_second_pass:
            decoder.set_alignment()
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()
    words = [(w.start / 100, (w.start + w.duration) / 100, w.name) for w in decoder.get_alignment()]
    return [word for word in words if word[2][0].isalpha()]


def main() -> None:
    rng, decoder = np.random.default_rng(0), Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    for name in VOICES:
        voice = load_voice(name)
        for index, text in enumerate(Path(__file__).with_name("sentences.txt").read_text().splitlines()):
            samples, stem = speak(voice, text, rng), FOLDER / f"{name}-{index:02}"
            save(stem, samples, text)
            rows = [f"{start}\t{end}\t{word}\n" for start, end, word in label(decoder, samples, text)]
            stem.with_suffix(".words.tsv").write_text("start\tend\tword\n" + "".join(rows))
            if index % 4 == VOICES.index(name):
                save(
                    FOLDER.with_name("degraded") / f"degraded-{stem.name}",
                    degrade(samples, np.random.default_rng(index)),
                    text,
                )


if __name__ == "__main__":
    main()
