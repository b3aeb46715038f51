"""Tells which channel of a stereo recording each speaker is on, as in a telephone call."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from alignd.speech.audio.decoding import Samples

RATE, _STEP = 8000, 400
# A speaker has a channel to themselves if it is this much louder than the other in most of their words.
_APART_DECIBELS = 10


def levels(chunks: Iterable[Samples]) -> NDArray[np.float32]:
    """The loudness of each step, in decibels."""
    pieces, rest = [], np.zeros(0, np.float32)
    for chunk in chunks:
        samples = np.concatenate([rest, chunk])
        whole, rest = np.split(samples, [len(samples) // _STEP * _STEP])
        pieces.append(np.square(whole).reshape(-1, _STEP).mean(1))
    return np.asarray(10 * np.log10(np.concatenate(pieces) + 1e-10), np.float32)


def channels_of(
    left: NDArray[np.float32], right: NDArray[np.float32], moments: Mapping[str, Sequence[float]]
) -> dict[str, int]:
    """`moments` has times at which each speaker talks. The result is empty unless each has a side and both are used."""
    channels = {}
    for speaker, times in moments.items():
        steps = (np.array(times) * RATE / _STEP).astype(int).clip(max=len(left) - 1)
        if not len(left) or abs(lead := np.percentile(left[steps] - right[steps], [25, 75]).sum()) < _APART_DECIBELS:
            return {}
        channels[speaker] = int(lead < 0)
    return channels if len(set(channels.values())) == 2 else {}
