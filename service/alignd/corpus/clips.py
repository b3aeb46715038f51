"""Chooses where to cut a recording so that each clip says one line, and nothing else."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from alignd.schemas.audio import AudioResult
from alignd.schemas.words import Word

_MARGIN_SECONDS = 0.15


class Cut(NamedTuple):
    number: int  # of its line, from 1
    start: float
    end: float
    text: str
    confidence: float


def cuts(result: AudioResult, least_confidence: float) -> Iterator[Cut]:
    """A line is left out if it is unsure, lacks a word in the audio, or has other speech within it."""
    lines = [(line.start, line.end) for line in result.segments if line.start is not None and line.end is not None]
    others = [(each.start, each.end) for each in result.unmatched if each.start is not None and each.end is not None]
    starts, ends = (sorted(span[side] for span in lines + others) for side in (0, 1))
    for number, (line, words) in enumerate(zip(result.segments, _words_by_line(result), strict=True), 1):
        if line.start is None or line.end is None or line.confidence is None or line.confidence < least_confidence:
            continue
        before, after = bisect_right(ends, line.start), bisect_left(starts, line.end)
        if after - before > 1 or any(word.status == "missing" for word in words):
            continue
        # A pause is shared with the speech on its other side.
        earliest = (ends[before - 1] + line.start) / 2 if before else 0.0
        latest = (line.end + starts[after]) / 2 if after < len(starts) else result.duration
        start, end = max(line.start - _MARGIN_SECONDS, earliest), min(line.end + _MARGIN_SECONDS, latest)
        yield Cut(number, round(start, 3), round(end, 3), " ".join(line.text.split()), line.confidence)


def _words_by_line(result: AudioResult) -> Iterator[Sequence[Word]]:
    """Words are exactly as typed, so a line's are those that it takes to spell it."""
    stop = 0
    for line in result.segments:
        first, position = stop, 0
        while stop < len(result.words) and (found := line.text.find(result.words[stop].text, position)) >= 0:
            position = found + len(result.words[stop].text)
            stop += 1
        yield result.words[first:stop]
