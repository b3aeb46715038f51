"""Relates a timed transcript's clock to the recording's, from the cues that were surely found.

The two may differ by an offset, by a steady drift, and by cuts, at which the offset jumps.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

# An anchor counts if its offset is within this of a near anchor's, in seconds.
_AGREEING_SECONDS = 1.0
_NEIGHBOURS = 4  # on each side
_FEWEST_FOR_DRIFT, _PAIRS_APART, _MOST_DRIFT = 5, (1, 2, 3, 5, 8), 0.3
_LEAST_TOLERANCE, _MOST_TOLERANCE, _SPREADS = 0.3, 3.0, 5


class Anchor(NamedTuple):
    cue: int
    stated: float  # its start in the transcript
    found: float


class CueClock:
    """`anchors` are in order of cue. With none, the transcript's times are taken as they are."""

    def __init__(self, anchors: Sequence[Anchor]) -> None:
        self.rate = _rate(anchors)
        """Seconds of the recording in one of the transcript."""
        offsets = [anchor.found - self.rate * anchor.stated for anchor in anchors]
        nearest = [
            min((abs(offset - other) for other in _around(offsets, place, 2)), default=0)
            for place, offset in enumerate(offsets)
        ]
        kept = [place for place, distance in enumerate(nearest) if distance < _AGREEING_SECONDS] or range(len(anchors))
        self._cues, self._offsets = [anchors[place].cue for place in kept], [offsets[place] for place in kept]
        steps = np.abs(np.diff(offsets)) if len(offsets) > 3 else [0]
        self.tolerance = min(max(_SPREADS * float(np.median(steps)), _LEAST_TOLERANCE), _MOST_TOLERANCE)
        """How far a cue's speech may be from where the clock puts it, by how steady the anchors are."""

    def offsets(self, cue: int) -> list[float]:
        """What the other anchors say of this cue. At a cut they give two offsets, and the nearer anchor's is first."""
        first, stop = bisect_left(self._cues, cue), bisect_right(self._cues, cue)
        before, after = (
            self._offsets[max(first - _NEIGHBOURS, 0) : first][::-1],
            self._offsets[stop : stop + _NEIGHBOURS],
        )
        # An anchor beyond a cut says nothing of this side.
        sides = [[each for each in side if abs(each - side[0]) < _AGREEING_SECONDS] for side in (before, after) if side]
        if len(sides) == 2 and abs(sides[0][0] - sides[1][0]) < _AGREEING_SECONDS:
            return [median(sides[0] + sides[1])]
        if len(sides) == 2 and self._cues[stop] - cue < cue - self._cues[first - 1]:
            sides.reverse()
        return [median(side) for side in sides] or [0.0]


def _around(values: Sequence[float], place: int, reach: int) -> list[float]:
    return [*values[max(place - reach, 0) : place], *values[place + 1 : place + 1 + reach]]


def _rate(anchors: Sequence[Anchor]) -> float:
    """The median slope between near anchors, which a cut spoils for only a few pairs."""
    if len(anchors) < _FEWEST_FOR_DRIFT:
        return 1.0
    slopes = [
        (later.found - earlier.found) / (later.stated - earlier.stated)
        for apart in _PAIRS_APART
        if 3 * apart <= len(anchors)
        for earlier, later in zip(anchors, anchors[apart:], strict=False)
        if later.stated > earlier.stated
    ]
    return rate if slopes and abs((rate := median(slopes)) - 1) < _MOST_DRIFT else 1.0
