"""Word boundaries in seconds, which neither clip the speech nor take in a pause."""

import numpy as np
from numpy.typing import NDArray

from alignd.speech.audio.envelope import Envelope
from alignd.speech.models.ctc import CtcModel
from alignd.speech.search.alignment import Times
from alignd.speech.search.matching import Match

# A shorter gap between two words is no pause, and they meet in its middle.
_SHORTEST_PAUSE_SECONDS = 0.06
# Speech that comes this near to an end of the file reaches it.
_SHORTEST_MARGIN_SECONDS = 0.04
# A word always keeps this much around the middle of its marks.
_CORE_SECONDS = 0.01
# How far speech usually reaches beyond its marks at a pause; for unmatched speech, whose letters are unsure.
_USUAL_REACH_SECONDS = (-0.05, 0.13)


def word_boundaries(
    found: Match, model: CtcModel, envelope: Envelope, duration: float
) -> tuple[list[Times | None], list[Times]]:
    """Those of each word, if it has any, and of each stretch of unmatched speech. None of them overlap."""
    timed = [(word.start, word.end) for word in found.words if word.labels]
    marks = (
        np.array([*timed, *((speech.start, speech.end) for speech in found.unmatched)]).reshape(-1, 2)
        * model.frame_seconds
    )
    times = marks + _USUAL_REACH_SECONDS
    if timed:
        times[: len(timed)] = model.calibration.boundaries(found, envelope)
    order = marks[:, 0].argsort()
    times[order] = _in_order(times[order], marks[order].clip(max=duration), duration)
    listed = iter(map(tuple, times.round(6).tolist()))
    return [next(listed) if word.labels else None for word in found.words], list(listed)


def _in_order(times: NDArray[np.float64], marks: NDArray[np.float64], duration: float) -> NDArray[np.float64]:
    middles, half = marks.mean(1), np.minimum(_CORE_SECONDS, marks[:, 1] - marks[:, 0]) / 2
    starts, ends = np.minimum(times[:, 0], middles - half), np.maximum(times[:, 1], middles + half)
    meets = starts[1:] - ends[:-1] < _SHORTEST_PAUSE_SECONDS
    meeting = ((starts[1:] + ends[:-1]) / 2).clip((middles + half)[:-1], (middles - half)[1:])
    ends[:-1], starts[1:] = np.where(meets, meeting, ends[:-1]), np.where(meets, meeting, starts[1:])
    starts[:1][starts[:1] < _SHORTEST_MARGIN_SECONDS] = 0
    ends[-1:][ends[-1:] > duration - _SHORTEST_MARGIN_SECONDS] = duration
    return np.column_stack([starts, ends]).clip(0, duration)
