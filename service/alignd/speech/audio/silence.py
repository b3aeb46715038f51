"""Keeps long digital silence from the model. That saves its time, and padding a clip then changes no result."""

from collections.abc import Iterable, Iterator

import numpy as np

from alignd.speech.audio.decoding import Samples

# Silence is within the dither of 16-bit audio, and also 60 dB below the loudest sample so far.
_DITHER, _BELOW_PEAK = 2 / 32768, 1e-3
# The model still hears this much of each silence, which tells it that there is a pause.
_KEPT_SECONDS = 0.5


class SilenceCutter:
    """It cuts whole frames. `cuts` maps a place in the frames that it passed on to how many it cut there."""

    def __init__(self, rate: int, stride: int) -> None:
        self.cuts: dict[int, int] = {}
        self.frames_cut = 0
        self._stride, self._kept = stride, round(_KEPT_SECONDS * rate / stride)
        self._passed = self._run = 0
        self.peak = 0.0

    def cut(self, chunks: Iterable[Samples]) -> Iterator[Samples]:
        rest = np.zeros(0, np.float32)
        for chunk in chunks:
            samples = np.concatenate([rest, chunk])
            whole = len(samples) - len(samples) % self._stride
            frames, rest = samples[:whole].reshape(-1, self._stride), samples[whole:]
            yield frames[[self._keeps(peak) for peak in np.abs(frames).max(1).tolist()]].ravel()
        yield rest

    def _keeps(self, peak: float) -> bool:
        self.peak = max(self.peak, peak)
        self._run = self._run + 1 if peak <= min(_DITHER, self.peak * _BELOW_PEAK) else 0
        if self._run <= self._kept:
            self._passed += 1
            return True
        # The cut goes in the middle of what is kept, since the model marks a sound a little early or late.
        place = self._passed - self._kept // 2
        self.cuts[place] = self.cuts.get(place, 0) + 1
        self.frames_cut += 1
        return False
