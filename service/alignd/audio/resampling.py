"""Turns decoded frames into mono floats at the model's rate."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import av
import numpy as np
from numpy.typing import NDArray

from alignd.audio.container import bad_audio
from alignd.audio.mixing import Mixer

Samples = NDArray[np.float32]
Rows = tuple[Samples, ...]  # the same stretch of several channels

# Frames are converted this many seconds at a time, since a step in Python costs more than a short frame does.
CHUNK_SECONDS, MOST_CHUNK_VALUES = 8, 2**20


def av_resampler(format: str, layout: str | av.AudioLayout, rate: int) -> av.AudioResampler:
    """Return a resampler with no threads. By default it has one for each core, until a garbage collection."""
    return av.AudioResampler(format, layout, rate, threads=1)


class Converter:
    """Gathers frames of one format, layout and rate, and mixes and resamples them a chunk at a time.

    Each of `channels` gives a row, and None the mix.
    """

    def __init__(self, first: av.AudioFrame, channels: Sequence[int | None], rate: int) -> None:
        self._kind = first.format.name, first.layout, first.sample_rate
        self._channels = first.layout.nb_channels
        self._size = min(CHUNK_SECONDS * first.sample_rate, MOST_CHUNK_VALUES // self._channels)
        self._waiting = av.AudioFifo()
        # PyAV cannot hand out eight planes or more.
        self._to_floats = av_resampler("fltp" if self._channels < 8 else "flt", first.layout, first.sample_rate)
        self._mixers = [Mixer(first.layout, channel, first.sample_rate) for channel in channels]
        self._resamplers = [Resampler(first.sample_rate, rate) for _ in channels]

    def takes(self, frame: av.AudioFrame) -> bool:
        return self._kind == (frame.format.name, frame.layout, frame.sample_rate)

    def add(self, frame: av.AudioFrame) -> Iterable[Rows]:
        self._waiting.write(frame)
        return self._convert(self._waiting.read_many(self._size)) if self._waiting.samples >= self._size else ()

    def finish(self) -> Iterator[Rows]:
        yield from self._convert(self._waiting.read_many(self._size, partial=True))
        yield from zip(*(each.resample(None) for each in self._resamplers), strict=True)

    def _convert(self, frames: list[av.AudioFrame]) -> Iterator[Rows]:
        for frame in frames:
            for floats in _through(self._to_floats, frame):
                channels = floats if self._channels < 8 else floats.reshape(-1, self._channels).T
                rows = zip(self._mixers, self._resamplers, strict=True)
                yield from zip(*(resampler.resample(mixer.mix(channels)) for mixer, resampler in rows), strict=True)


class Resampler:
    """Changes the rate of mono samples."""

    def __init__(self, source_rate: int, rate: int) -> None:
        self._source_rate = source_rate
        self._filter = None if source_rate == rate else av_resampler("fltp", "mono", rate)

    def resample(self, samples: Samples | None) -> list[Samples]:
        """None flushes the filter."""
        if self._filter is None:
            return [] if samples is None else [samples]
        frame = None
        if samples is not None:
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate = self._source_rate
        return [piece[0] for piece in _through(self._filter, frame)]


def resampled(chunks: Iterable[Samples], source_rate: int, rate: int) -> Iterator[Samples]:
    resampler = Resampler(source_rate, rate)
    for chunk in chain(chunks, [None]):
        yield from resampler.resample(chunk)


def _through(resampler: av.AudioResampler, frame: av.AudioFrame | None) -> list[Samples]:
    try:
        pieces = resampler.resample(frame)
    except (av.FFmpegError, ValueError) as error:
        raise bad_audio(f"the audio cannot be resampled ({error})") from None
    return [piece.to_ndarray().astype(np.float32, copy=False) for piece in pieces if piece.samples]
