"""A model that takes no time, so that the rest of the audio path can be measured. Only benchmarks use it.

Its recordings are noise in which the first sample of each frame names the frame's class.
"""

import io
import wave
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alignd.device import Device
from alignd.speech.audio.decoding import Samples
from alignd.speech.models import registry
from alignd.speech.models.boundary_network import Calibration
from alignd.speech.text.vocabulary import Vocabulary
from alignd.tasks import handler

LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
RATE, STRIDE, WORDS_A_SECOND = 16000, 320, 2.7
WORDS = Path(__file__).with_name("sentences.txt").read_text().split()


class StandIn:
    units, dtype, rate, stride, frame_seconds = "letters", torch.float32, RATE, STRIDE, STRIDE / RATE
    fewest_samples, batch_samples = STRIDE, 20 * RATE

    def __init__(self, name: str, device: Device, precision: str) -> None:
        self.name, self.device = name, device
        self.vocabulary = Vocabulary({letter: index for index, letter in enumerate(LETTERS)}, 0)
        self.calibration = Calibration(self.vocabulary, self.frame_seconds)
        self._logits = 14 * torch.eye(len(LETTERS)) + torch.randn(len(LETTERS), len(LETTERS))

    def for_language(self, tag: str | None) -> "StandIn":
        return self

    def covers(self, language: str | None) -> bool:
        return True

    def emissions(self, clips: Sequence[Samples]) -> list[torch.Tensor]:
        return [self._logits[(clip[::STRIDE] * 32768).round().astype(np.int64) % len(LETTERS)] for clip in clips]


def recording(seconds: float, seed: int) -> tuple[bytes, str]:
    """A 16-bit WAV file and its transcript, at the pace of read speech."""
    rng, count = np.random.default_rng(seed), max(round(seconds * WORDS_A_SECOND), 1)
    words = np.resize(np.roll(WORDS, rng.integers(len(WORDS))), count).tolist()
    labels = [LETTERS.index(letter) for letter in "|".join(words).upper() if letter in LETTERS]
    frames = max(round(seconds * RATE / STRIDE), 2 * len(labels))
    samples = rng.integers(-3000, 3000, (frames, STRIDE), np.int16)
    samples[:, 0] = 0
    samples[2 * np.sort(rng.choice(frames // 2, len(labels), replace=False)), 0] = labels
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(samples.tobytes())
    return file.getvalue(), " ".join(words)


def create(heavy: bool, device: str, config: dict[str, Any]) -> handler.QuickHandler:
    """A worker's entry point."""
    registry.CtcModel = StandIn
    return handler.create(heavy, device, config)
