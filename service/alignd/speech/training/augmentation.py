"""Draws training batches: joined pieces of speech and pauses, sped up, filtered, and mixed with other sounds."""

import io
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import av
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft  # type: ignore[import-untyped]
from torch import Tensor
from torch.nn import functional

from alignd.audio.decoding import Samples
from alignd.speech.models.features import BANDS, HOP, RATE, REACH_BLOCKS, log_mel, mel_filters
from alignd.speech.models.phone_sets import STATES
from alignd.speech.training import sounds
from alignd.speech.training.corpus import INVENTORY, SILENCE, Labelled, Stored, decode
from alignd.speech.training.singing import sung

LABELS_PER_FRAME = 4  # so that a frame on a boundary is shared between two classes
_ROW_FRAMES = (128, 256, 256, 256, 256, 512, 512, 1024)
_SPEEDS = (0.875, 0.9375, 1, 1, 1, 1, 1.09375, 1.125, 1.25)  # with these, a row's length has only small prime factors
_TEMPOS = (1, 1, 1, 1.125, 1.25)  # these shorten read speech towards talk, and leave its pitch alone
_BACKGROUND_SAMPLES = int(max(_ROW_FRAMES) * max(_TEMPOS)) * HOP
# The middle states of the sounds that people hold when they hesitate or sing.
_HELD = STATES * np.flatnonzero(INVENTORY.is_vowel | np.isin(INVENTORY.phones, ["m", "n"])) + 1
# For each kind of background: its share of the rows, and the most decibels by which it is below the speech.
_BACKGROUNDS = {"music": (0.19, 22), "noise": (0.21, 32), "babble": (0.17, 16), "": (0.43, 0)}
_SUNG_SHARE, _UNSPOKEN_SHARE, _JINGLE_SHARE = 0.12, 0.04, 0.08
_LIVE_SHARE = 0.12  # of the batches have a mean that looks no further ahead than its own block, as a stream needs


class Batch(NamedTuple):
    features: Tensor  # (rows, frames, bands)
    classes: Tensor  # (rows, frames, LABELS_PER_FRAME)
    languages: Sequence[str]  # of the rows


class Batches:
    """An endless source of augmented batches of about `frames` frames.

    `recorded` has real music and noise, by those names. What it lacks is synthesised.
    """

    def __init__(
        self, corpus: Sequence[Labelled], frames: int, random: Generator, recorded: Mapping[str, Sequence[Stored]] = {}
    ) -> None:
        self.corpus, self._frames, self.random, self._sounds = corpus, frames, random, recorded
        # A speaker with more speech is drawn more often, but not in proportion.
        spoken, self._by_language = Counter[str](), defaultdict[str, list[Labelled]](list)
        for each in corpus:
            spoken[each.utterance.speaker] += len(each.utterance.samples)
            self._by_language[each.utterance.language].append(each)
        self._chances = {
            tag: np.cumsum([each.utterance.seconds**0.8 * spoken[each.utterance.speaker] ** -0.35 for each in own])
            for tag, own in self._by_language.items()
        }
        totals = np.array([chances[-1] for chances in self._chances.values()])
        self._shares = totals / totals.sum()
        self._filters = torch.stack([mel_filters(warp) for warp in np.linspace(0.9, 1.12, 23).tolist()])
        self._backgrounds: dict[tuple[str, int], Samples] = {}

    def draw(self) -> Batch:
        random = self.random
        frames = min(int(random.choice(_ROW_FRAMES)), self._frames)
        size = int(frames * random.choice(_TEMPOS)) * HOP
        languages = [self._language() for _ in range(self._frames // frames)]
        rows, labels = zip(*(self._row(language, size, frames) for language in languages), strict=True)
        filters = self._filters[random.integers(len(self._filters), size=len(rows))]
        ahead = 0 if random.random() < _LIVE_SHARE else REACH_BLOCKS
        features = log_mel(torch.from_numpy(np.stack(rows)), torch.full((len(rows),), size), filters, ahead)
        features = functional.interpolate(features.mT, frames, mode="linear").mT.contiguous()
        classes = torch.from_numpy(np.stack(labels)).view(len(rows), frames, LABELS_PER_FRAME)
        for row, own in zip(features, classes, strict=True):
            if random.random() < 0.15:
                order = _with_a_held_sound(own[:, LABELS_PER_FRAME // 2].numpy(), random)
                row[:], own[:] = row[order], own[order]
            if random.random() < 0.4:
                low = random.integers(BANDS)
                row[:, low : low + random.integers(1, 7)] = 0
        return Batch(features, classes, languages)

    def _language(self) -> str:
        return str(self.random.choice(list(self._chances), p=self._shares))

    def _row(self, language: str, size: int, frames: int) -> tuple[Samples, NDArray[np.int64]]:
        """`size` samples, and the labels of `frames` frames that share them evenly."""
        random = self.random
        speed, count, kind = random.choice(_SPEEDS), frames * LABELS_PER_FRAME, random.random()
        if kind < _UNSPOKEN_SHARE:
            sound, labels = (
                self._background("music" if random.random() < 0.8 else "noise", size),
                np.full(count, SILENCE),
            )
        elif kind < _UNSPOKEN_SHARE + _SUNG_SHARE:
            sound, labels = sung(*self._joined(language, size, count), random)
            sound = self._recorded(sound, size, 0.7)
            sound += self._background("music", size) * _level(sound, labels, random.uniform(-4, 10))
        elif kind < _UNSPOKEN_SHARE + _SUNG_SHARE + _JINGLE_SHARE:
            sound, labels = self._with_a_jingle(*self._joined(language, size, count))
        else:
            sound, labels = self._joined(language, round(size * speed), count)
            if random.random() < 0.35:  # a voice that trails off, or turns away
                sound *= sounds.smooth_curve(random, len(sound), 2 + 2 * size // RATE, 6)
            sound = self._recorded(sound, size, 0.17)
            name = str(random.choice(list(_BACKGROUNDS), p=[share for share, _ in _BACKGROUNDS.values()]))
            if name and (name != "babble" or (labels != SILENCE).mean() > 0.3):  # babble needs speech to stand out
                sound += self._background(name, size) * _level(sound, labels, random.uniform(1, _BACKGROUNDS[name][1]))
        level = sound.std() or 1.0
        if random.random() < 0.14:
            sound = _telephone(sound, random)
        if random.random() < 0.01:
            sound = _through_opus(sound, int(random.integers(6000, 16000)))
        if random.random() < 0.02:
            sound = sound.clip(-2 * level, 2 * level)
        return sound, labels

    def _with_a_jingle(self, sound: Samples, labels: NDArray[np.int64]) -> tuple[Samples, NDArray[np.int64]]:
        """Music about as loud as the speech takes the place of its start or its end, and may go on under the rest."""
        random, size = self.random, len(sound)
        music = sounds.tones(random, size) if random.random() < 0.5 else self._background("music", size)
        music *= _level(sound, labels, random.uniform(-4, 12)) / (music.std() or 1)
        share, way = random.uniform(0.3, 0.7), random.choice((1, -1))
        sound[::way][: int(share * size)], labels[::way][: int(share * len(labels))] = 0, SILENCE
        music[::way][int(share * size) :] *= random.choice((0, 0, 0.3, 0.7))
        return sound + music, labels

    def _joined(self, language: str, size: int, count: int) -> tuple[Samples, NDArray[np.int64]]:
        """Utterances and digital silence end to end, entered at a random point, with `count` evenly spaced labels."""
        random = self.random
        sound, labels = np.zeros(size, np.float32), np.full(count, SILENCE)
        positions, chances = (np.arange(count) + 0.5) * size / count, self._chances[language]
        start = int(random.uniform(0, 2) * size) if random.random() < 0.05 else 0
        while start < size:
            labelled = self._by_language[language][np.searchsorted(chances, random.uniform(0, chances[-1]))]
            samples = labelled.utterance.samples
            # Clips begin and end with long pauses, of which a part is enough.
            first = max(0, int(labelled.ends[0] * HOP - random.exponential(RATE / 2)))
            first = first if labelled.classes[0] == SILENCE else 0
            last = len(samples)
            if labelled.classes[-1] == SILENCE and len(labelled.ends) > 1:
                last = min(last, int(labelled.ends[-2] * HOP + random.exponential(RATE / 2)))
            if not start:
                first = max(first, int(random.uniform(first - size / 4, max(first, last - size / 2))))
            piece = samples[first : min(last, first + size - start)]
            gain = np.float32(10 ** random.normal(0, 0.15))
            sound[start : start + len(piece)] = torch.from_numpy(piece).float().numpy() * gain
            inside = slice(*np.searchsorted(positions, [start, start + len(piece)]))
            labels[inside] = labelled.at((positions[inside] - start + first) / HOP)
            start += len(piece) + 1 + (int(random.uniform(0, size / 2)) if random.random() < 0.1 else 0)
        return sound, labels

    def _recorded(self, sound: Samples, size: int, room_share: float) -> Samples:
        """The sound, resampled to `size` and perhaps in a room."""
        random = self.random
        if random.random() < room_share:
            response = sounds.room(random)
            padded = fft.next_fast_len(len(sound) + len(response), real=True)
            sound = fft.irfft(fft.rfft(sound, padded) * fft.rfft(response, padded), padded)[: len(sound)]
        return sound if len(sound) == size else fft.irfft(fft.rfft(sound), size)

    def _background(self, name: str, size: int) -> Samples:
        """Music, noise or babble of unit power. Some that have been made are kept for a while, to save time."""
        random = self.random
        if (recorded := self._sounds.get(name)) and random.random() < (0.68 if name == "music" else 0.4):
            made = sounds.excerpt(random, recorded, size)
            return made / (made.std() or 1)
        key = name, int(random.integers(300 if name == "music" else 100))
        if key not in self._backgrounds or random.random() < 0.004:
            if name == "babble":
                voices = [
                    self._joined(self._language(), _BACKGROUND_SAMPLES, 1)[0] for _ in range(random.integers(3, 9))
                ]
                made = np.sum([voice / (voice.std() or 1) for voice in voices], axis=0)
            else:
                made = (sounds.music if name == "music" else sounds.noise)(random, _BACKGROUND_SAMPLES)
            self._backgrounds[key] = (made / (made.std() or 1)).astype(np.float32)
        start = random.integers(_BACKGROUND_SAMPLES - size + 1)
        return self._backgrounds[key][start : start + size].copy()


def _level(sound: Samples, labels: NDArray[np.int64], decibels: float) -> np.float32:
    """The amplitude that is this far below the sound's, less some of its pauses."""
    return np.float32((sound.std() or 1) / min((labels != SILENCE).mean() + 0.25, 1) ** 0.5 * 10 ** (-decibels / 20))


def _with_a_held_sound(classes: NDArray[np.int64], random: Generator) -> NDArray[np.int64]:
    """An order for a row's frames that lingers in one vowel or nasal for up to 0.6 s, which read speech never does."""
    order = np.arange(len(classes))
    if not len(candidates := np.flatnonzero(np.isin(classes, _HELD))):
        return order
    at = random.choice(candidates)
    near = np.flatnonzero((np.abs(order - at) <= 2) & (classes == classes[at]))
    return np.insert(order, at, random.choice(near, random.integers(10, 60)))[: len(order)]


def _telephone(sound: Samples, random: Generator) -> Samples:
    """The sound in a narrower band, with the noise of mu-law coding or of 16 bits."""
    hertz = fft.rfftfreq(len(sound), 1 / RATE)
    low, high = random.choice([0, 0, 200, 300]), random.choice([3400, 3700, 4000, 4000, 5500])
    band = (np.clip((hertz - low) / 100 + 1, 0, 1) * np.clip((high - hertz) / 200, 0, 1)).astype(np.float32)
    if random.random() < 0.5:
        sound = sound * (1 + 0.015 * random.standard_normal(len(sound), np.float32))
    narrow: Samples = fft.irfft(fft.rfft(sound) * band, len(sound))
    steps = np.float32(10 ** random.uniform(3, 6) / (np.abs(narrow).max() or 1))
    return np.divide(np.round(narrow * steps), steps, dtype=np.float32)


def _through_opus(sound: Samples, bit_rate: int) -> Samples:
    """The sound after coding and decoding, with no delay."""
    file, peak = io.BytesIO(), np.float32(2 * np.abs(sound).max() or 1)
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", RATE, {"compression_level": "0"}, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(sound[None] / peak, format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    return np.pad(decode(file), (0, HOP))[: len(sound)] * peak
