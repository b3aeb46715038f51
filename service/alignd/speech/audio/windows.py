"""Cuts a stream of samples into overlapping windows whose kept frames tile the recording."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from alignd.speech.audio.decoding import Samples

WINDOW_SECONDS = 20.0
# Frames this near to a cut lack context, and are taken from the neighbouring window.
CONTEXT_SECONDS = 1.0


class Window(NamedTuple):
    samples: Samples
    keep: slice  # of the frames that the model makes of it


def windows(chunks: Iterable[Samples], rate: int, stride: int) -> Iterator[Window]:
    """`stride` is the samples from one frame to the next. Every window starts on a multiple of it, so none drifts."""
    frames, context = (round(seconds * rate / stride) for seconds in (WINDOW_SECONDS, CONTEXT_SECONDS))
    size, hop = frames * stride, (frames - 2 * context) * stride
    pending: list[Samples] = [np.zeros(0, np.float32)]
    count = first = 0
    for chunk in chunks:
        pending.append(chunk)
        count += len(chunk)
        while count > size:
            samples = np.concatenate(pending)
            yield Window(samples[:size], slice(first, frames - context))
            pending, count, first = [samples[hop:]], count - hop, context
    yield Window(np.concatenate(pending), slice(first, None))
