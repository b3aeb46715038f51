"""A recording's loudness over time in a few bands, which is all that word edges need of it."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from alignd.speech.audio.decoding import Samples

_STEP_SECONDS, _WINDOW_SECONDS = 0.005, 0.016
_BAND_EDGES_HZ = (60, 400, 1000, 2000, 3500, 8000)
_QUIETEST = 1e-14


class Envelope:
    """Step i is centred on the time i × `step`."""

    def __init__(self, rate: int) -> None:
        self._hop, size = round(_STEP_SECONDS * rate), round(_WINDOW_SECONDS * rate)
        self.step = self._hop / rate
        self._window = np.hanning(size).astype(np.float32)
        bands = np.digitize(np.fft.rfftfreq(size, 1 / rate), _BAND_EDGES_HZ)
        self._bands = (bands[:, None] == np.arange(1, len(_BAND_EDGES_HZ))).astype(np.float32)
        self._pending = np.zeros(size // 2, np.float32)
        self._pieces: list[NDArray[np.float16]] = []

    def follow(self, chunks: Iterable[Samples]) -> Iterator[Samples]:
        """Passes the chunks on."""
        for chunk in chunks:
            self._add(chunk)
            yield chunk
        self._add(np.zeros(len(self._window), np.float32))

    def decibels(self) -> NDArray[np.float16]:
        """Steps × bands."""
        self._pieces = [np.concatenate(self._pieces)]
        return self._pieces[0]

    def _add(self, chunk: Samples) -> None:
        samples = np.concatenate([self._pending, chunk])
        steps = max((len(samples) - len(self._window)) // self._hop + 1, 0)
        if steps:
            frames = sliding_window_view(samples, len(self._window))[:: self._hop] * self._window
            power = np.abs(np.fft.rfft(frames)) ** 2 @ self._bands
            self._pieces.append((10 * np.log10(power + _QUIETEST)).astype(np.float16))
        self._pending = samples[steps * self._hop :]
