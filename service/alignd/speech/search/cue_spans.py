"""Gives each cue of a timed transcript the time of its speech, even where its words are not those that were said."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from alignd.outputs.origin import CueSpan
from alignd.speech.search.alignment import TimedWord, Times
from alignd.speech.search.cue_times import Placed
from alignd.speech.search.doubts import SURE
from alignd.speech.text.transcript import Transcript

_SHORTEST_PAUSE_SECONDS, _SHORTEST_SPEECH_SECONDS = 0.1, 0.05
_SHORTEST_CUE_SECONDS = 0.2


def speech_runs(is_voiced: NDArray[np.bool_], frame_seconds: float) -> list[Times]:
    """The stretches of speech between pauses."""
    runs = np.flatnonzero(np.diff(is_voiced, prepend=False, append=False)).reshape(-1, 2) * frame_seconds
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_SPEECH_SECONDS]
    is_pause = runs[1:, 0] - runs[:-1, 1] >= _SHORTEST_PAUSE_SECONDS
    starts, ends = np.append(runs[:1, 0], runs[1:, 0][is_pause]), np.append(runs[:-1, 1][is_pause], runs[-1:, 1])
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def cue_spans(
    words: Sequence[TimedWord], transcript: Transcript, placed: Sequence[Placed], speech: Sequence[Times]
) -> list[CueSpan]:
    """A cue that was hardly found keeps its place and length. A condensed one reaches to the speech that it lost."""
    lines = [words[line.words.start : line.words.stop] for line in transcript.lines]
    cores = [
        _span([word for word in own if word.confidence >= SURE]) if cue.is_found else None
        for own, cue in zip(lines, placed, strict=True)
    ]
    following, limit = [], float("inf")
    for core in reversed(cores):
        following.append(limit)
        limit = core[0] if core else limit
    onsets, offsets = [start for start, _ in speech], [end for _, end in speech]
    spans, reached = [], 0.0
    for own, core, ((start, end), tolerance, is_found), limit in zip(
        lines, cores, placed, reversed(following), strict=True
    ):
        span = _span(own)
        if is_found and span:
            first, last = core or span
            # Where speech runs on from the cue before, this one's starts as that one's ends.
            runs_on = bisect_right(onsets, reached) > bisect_right(offsets, reached + _SHORTEST_PAUSE_SECONDS)
            starts = [
                *_between(onsets, reached, first - _SHORTEST_SPEECH_SECONDS),
                *([reached] if runs_on and reached < first else []),
            ]
            ends = _between(offsets, last + _SHORTEST_PAUSE_SECONDS, limit)
            span = (
                _nearest(start, starts, tolerance, span[0]),
                _nearest(end, [each for each in ends if each <= end + _SHORTEST_PAUSE_SECONDS], tolerance, span[1]),
            )
            reached = last
        else:
            is_spoken = any(word.status != "silent" for word in own)
            onset = (
                _nearest(start, _between(onsets, max(reached, start - tolerance), start + tolerance), tolerance, None)
                if is_spoken
                else start
            )
            span = onset, max(onset + end - start, onset + _SHORTEST_CUE_SECONDS)
        spans.append(CueSpan(*span, is_found))
    return spans


def _span(words: Sequence[TimedWord]) -> Times | None:
    timed = [word.times for word in words if word.times]
    return (timed[0][0], timed[-1][1]) if timed else None


def _between(times: Sequence[float], low: float, high: float) -> Sequence[float]:
    return times[bisect_left(times, low) : bisect_right(times, high)]


def _nearest(stated: float, times: Sequence[float], tolerance: float, own: float | None) -> float:
    """The nearest to `stated` of the cue's own time and those within the tolerance."""
    near = [time for time in times if abs(time - stated) <= tolerance]
    return min([*([] if own is None else [own]), *near], key=lambda time: abs(time - stated), default=stated)
