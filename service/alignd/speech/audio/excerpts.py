"""Takes stretches out of a stream of samples."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from alignd.speech.audio.decoding import Samples


class Excerpts:
    """The stretches must be taken in order, and not overlap. `on_skip` is told how far it has come between them."""

    def __init__(self, chunks: Iterable[Samples], on_skip: Callable[[int], object] = lambda samples: None) -> None:
        self._chunks, self._on_skip = iter(chunks), on_skip
        self._held: Samples = np.zeros(0, np.float32)
        self._position = 0  # of the first sample held

    def take(self, start: int, stop: int) -> Iterator[Samples]:
        """The samples from `start` to `stop`, or to the stream's end, in chunks."""
        while True:
            if len(piece := self._held[max(start - self._position, 0) : max(stop - self._position, 0)]):
                yield piece
            if self._position + len(self._held) >= stop or (following := next(self._chunks, None)) is None:
                return
            self._position, self._held = self._position + len(self._held), following
            if self._position < start:
                self._on_skip(self._position)
