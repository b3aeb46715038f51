"""Speech that the model hears where the path has no word."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alignd.speech.vocabulary import Vocabulary

# Fewer stray letters than this are a breath, or the edge of a neighbouring word.
_FEWEST_CHARACTERS = 3


class Heard(NamedTuple):
    start: int
    end: int
    text: str


def unmatched_speech(
    likeliest: NDArray[np.int64], words: Sequence[tuple[int, int]], vocabulary: Vocabulary
) -> Iterator[Heard]:
    """`likeliest` is each frame's best class, and `words` are the frames that words have taken."""
    voiced = (likeliest != vocabulary.blank) & (likeliest != vocabulary.delimiter)
    starts, ends = [0, *(end for _, end in words)], [*(start for start, _ in words), len(likeliest)]
    for start, end in zip(starts, ends, strict=True):
        frames = start + np.flatnonzero(voiced[start:end])
        if len(frames):
            first, last = int(frames[0]), int(frames[-1]) + 1
            labels = [label for label, _ in groupby(likeliest[first:last].tolist()) if label != vocabulary.blank]
            if len(text := vocabulary.read(labels)) >= _FEWEST_CHARACTERS:
                yield Heard(first, last, text)
