"""A recording's loudness over time in a few bands, which is all that word boundaries need of it."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from alignd.speech.audio.decoding import Samples

_STEP_SECONDS, _WINDOW_SECONDS = 0.005, 0.016
_BAND_EDGES_HZ = (60, 400, 1000, 2000, 3500, 8000)
_QUIETEST = 1e-14
_STEPS_AT_A_TIME = 400  # their frames fit in a core's cache


class Envelope:
    """Step i is centred on the time i × `step`."""

    def __init__(self, rate: int) -> None:
        self._hop, size = round(_STEP_SECONDS * rate), round(_WINDOW_SECONDS * rate)
        self.step = self._hop / rate
        self._window = torch.hann_window(size, periodic=False, dtype=torch.float32)
        bands = np.digitize(np.fft.rfftfreq(size, 1 / rate), _BAND_EDGES_HZ)
        # A row for each band, and a column for the real and for the imaginary part of each bin.
        self._bands = torch.from_numpy(bands.repeat(2) == np.arange(1, len(_BAND_EDGES_HZ))[:, None]).float()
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
            frames = torch.from_numpy(samples).unfold(0, len(self._window), self._hop)
            power = torch.cat([self._band_powers(some) for some in torch.split(frames, _STEPS_AT_A_TIME)], 1)
            self._pieces.append(power.add_(_QUIETEST).log10_().mul_(10).half().T.contiguous().numpy())
        self._pending = samples[steps * self._hop :]

    def _band_powers(self, frames: torch.Tensor) -> torch.Tensor:
        spectra = torch.view_as_real(torch.fft.rfft(frames * self._window)).flatten(1)
        return self._bands @ spectra.square_().T
