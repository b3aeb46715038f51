"""Tells from a recording's loudness whether something plays on beneath the voice, as in a song."""

from collections.abc import Iterable, Iterator

import numpy as np

from alignd.speech.audio.decoding import Samples

_STEP_SECONDS, _STEPS_IN_A_BLOCK, _FEWEST_BLOCKS = 0.05, 100, 6
# Within a few seconds, the level of speech alone spans 20 dB or more. Blocks far below the loudest are pauses.
_LEAST_SPAN_DECIBELS, _PAUSE_DECIBELS = 12, 15


class Dynamics:
    def __init__(self, rate: int) -> None:
        self._step = round(_STEP_SECONDS * rate)
        self._powers: list[Samples] = [np.zeros(0, np.float32)]

    def follow(self, chunks: Iterable[Samples]) -> Iterator[Samples]:
        """Passes the chunks on. What is left of each after its whole steps is not measured."""
        for chunk in chunks:
            steps = chunk[: len(chunk) - len(chunk) % self._step].reshape(-1, self._step)
            self._powers.append(np.einsum("ij,ij->i", steps, steps))
            yield chunk

    @property
    def is_accompanied(self) -> bool:
        """Whether, for half a minute or more, the level hardly dips between syllables."""
        powers = np.concatenate(self._powers)
        blocks = powers[: len(powers) - len(powers) % _STEPS_IN_A_BLOCK].reshape(-1, _STEPS_IN_A_BLOCK)
        if len(blocks) < _FEWEST_BLOCKS:
            return False
        low, high = 10 * np.log10(np.percentile(blocks, [10, 90], axis=1) + 1e-20)
        spans = (high - low)[high > high.max() - _PAUSE_DECIBELS]
        return bool(len(spans) >= _FEWEST_BLOCKS and high.max() > -100 and np.median(spans) < _LEAST_SPAN_DECIBELS)
