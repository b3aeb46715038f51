"""Lets a timed transcript's own times settle what the audio leaves open.

The search through the whole recording ignores them, since they may be far off. Its sure cues set the clock. A cue that
strays from its place by that clock, or that was hardly found, is then looked for again within that place.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from alignd.background import raise_if_stopped
from alignd.formats.cues import Cue
from alignd.speech.search.alignment import Alignment, TimedWord, Times
from alignd.speech.search.cue_clock import Anchor, CueClock
from alignd.speech.search.doubts import SURE
from alignd.speech.text.transcript import Transcript

# A cue can set the clock if this many of its letters, and most of them, are in one run of sure words.
_FEWEST_ANCHOR_LETTERS = 8
# With fewer of the cues as anchors, as in a translation, they are chance unless they agree.
_FEWEST_ANCHORS_SHARE = 0.2
# Words further apart than this are not one run of speech.
_BREAK_SECONDS = 0.6
# Below this mean confidence, a cue does not say what is spoken.
_FOUND = 0.35
# A cue may move to its stated place at this cost in mean confidence.
_SLACK = 0.15
_LEAST_OVERLAP_SECONDS, _LEAST_WINDOW_SECONDS = 0.05, 0.1
_MOST_TURNS_AT_ONCE = 32

# Finds a run of words within a stretch of time. With the flag, none of them may be skipped.
Realign = Callable[[range, Times, bool], list[TimedWord]]


class Placed(NamedTuple):
    """Where a cue belongs by its own times."""

    times: Times
    tolerance: float
    is_found: bool


class _Turn(NamedTuple):
    words: range
    stated: Times
    speaker: str | None


def follow_times(
    alignment: Alignment, transcript: Transcript, cues: Sequence[Cue], speakers: Sequence[str | None], realign: Realign
) -> tuple[list[TimedWord], list[Placed]]:
    """`cues` all have times. Words overlap only where the turns of two speakers do."""
    turns = [
        _Turn(
            line.words,
            (cue.start or 0, max(cue.end or 0, cue.start or 0)),
            speakers[line.words[0]] if line.words else None,
        )
        for cue, line in zip(cues, transcript.lines, strict=True)
    ]
    return _Settling(alignment, transcript, turns, realign).run()


class _Settling:
    def __init__(self, alignment: Alignment, transcript: Transcript, turns: list[_Turn], realign: Realign) -> None:
        self._words, self._turns, self._realign = list(alignment.words), turns, realign
        self._letters = [
            sum(map(str.isalnum, word.text)) * (1 if word.text.isascii() else 2) for word in transcript.words
        ]
        self._unmatched = [sum(speech.times) / 2 for speech in alignment.unmatched]
        self._spans = [self._span(turn.words) for turn in turns]
        anchors = [anchor for number in range(len(turns)) if (anchor := self._anchor(number))]
        spoken = sum(self._sureness(turn.words) is not None for turn in turns)
        self._is_this_text = (
            len(anchors) >= _FEWEST_ANCHORS_SHARE * spoken or (self._sureness(range(len(self._words))) or 0) >= SURE
        )
        self._clock = CueClock(anchors if self._is_this_text or _agree(anchors) else [])

    def run(self) -> tuple[list[TimedWord], list[Placed]]:
        turns = self._turns
        places = [self._places(number) for number in range(len(turns))]
        kept = [self._keeps_its_place(number, own) for number, own in enumerate(places)]
        later = [number for number in reversed(range(len(turns))) if kept[number]]
        earlier, placed = list[int](), []
        for number, turn in enumerate(turns):
            raise_if_stopped()
            if later and later[-1] == number:
                later.pop()
            free = self._free(number, earlier, later)
            own = sorted(places[number], key=lambda times: -round(_shared(times, self._span(turn.words) or free), 1))
            if not kept[number] and self._sureness(turn.words) is not None:
                self._settle(number, own, free)
            self._spans[number] = self._span(turn.words)
            if self._spans[number]:
                earlier.append(number)
            placed.append(Placed(own[0], self._clock.tolerance, (self._sureness(turn.words) or 0) >= _FOUND))
        return self._words, placed

    def _anchor(self, number: int) -> Anchor | None:
        """Its start is reckoned from its longest run of sure words, since one word alone can stray."""
        words, letters = self._turns[number].words, self._letters
        sure = [index for index in words if self._words[index].confidence >= SURE]
        total = sum(letters[index] for index in words if self._words[index].status != "silent")
        if not sure or 3 * sum(letters[index] for index in sure) < 2 * total:
            return None
        runs = [[sure[0]]]
        for before, index in pairwise(sure):
            if self._are_apart(before, index):
                runs.append([])
            runs[-1].append(index)
        run = next((run for run in runs if sum(letters[index] for index in run) >= _FEWEST_ANCHOR_LETTERS), None)
        if run is None or (span := self._span(range(run[0], run[-1] + 1))) is None:
            return None
        lead = sum(letters[index] for index in range(words.start, run[0]) if self._words[index].status != "silent")
        pace = (span[1] - span[0]) / sum(letters[index] for index in run)
        return Anchor(number, self._turns[number].stated[0], span[0] - lead * pace)

    def _are_apart(self, before: int, after: int) -> bool:
        end, start = (self._words[before].times or (0, 0))[1], (self._words[after].times or (0, 0))[0]
        return start - end > _BREAK_SECONDS or self._has_unmatched((end, start))

    def _has_unmatched(self, times: Times) -> bool:
        return bisect_left(self._unmatched, times[0]) < bisect_left(self._unmatched, times[1])

    def _places(self, number: int) -> list[Times]:
        (start, end), rate = self._turns[number].stated, self._clock.rate
        return [(rate * start + offset, rate * end + offset) for offset in self._clock.offsets(number)]

    def _keeps_its_place(self, number: int, places: list[Times]) -> bool:
        words, tolerance = self._turns[number].words, self._clock.tolerance
        if not (span := self._span(words)) or (self._sureness(words) or 0) < SURE:
            return False
        if self._is_overlapped(number) and any(self._words[index].status == "missing" for index in words):
            return False
        return any(start - tolerance <= span[0] and span[1] <= end + 2 * tolerance for start, end in places)

    def _may_overlap(self, one: int, other: int) -> bool:
        first, second = self._turns[one], self._turns[other]
        return first.speaker != second.speaker and _shared(first.stated, second.stated) > _LEAST_OVERLAP_SECONDS

    def _is_overlapped(self, number: int) -> bool:
        near = range(max(number - _MOST_TURNS_AT_ONCE, 0), min(number + _MOST_TURNS_AT_ONCE, len(self._turns)))
        return any(self._may_overlap(number, other) for other in near)

    def _free(self, number: int, earlier: list[int], later: list[int]) -> Times:
        """The time between the cues that are settled, but for those over which this one is spoken."""
        ends, starts = (
            [
                span[side]
                for other in others[-_MOST_TURNS_AT_ONCE:]
                if not self._may_overlap(number, other) and (span := self._spans[other])
            ]
            for others, side in ((earlier, 1), (later, 0))
        )
        return max(ends, default=0.0), min(starts, default=float("inf"))

    def _settle(self, number: int, places: list[Times], free: Times) -> None:
        words, tolerance, is_overlapped = self._turns[number].words, self._clock.tolerance, self._is_overlapped(number)
        self._drop_outside(words, free)
        sureness = self._sureness(words) or 0.0
        for start, end in places:
            margin = tolerance / 2 if is_overlapped else tolerance
            window = max(start - margin, free[0]), min(end + (1 if is_overlapped else 2) * margin, free[1])
            if window[1] - window[0] < _LEAST_WINDOW_SECONDS:
                continue
            found = self._realign(words, window, is_overlapped)
            if self._is_better(words, found, window, is_overlapped):
                self._words[words.start : words.stop] = found
                return
        # Sure words stay where they were found, unless they are so few among so many that they may be chance.
        if sureness < SURE or not (self._is_this_text or self._anchor(number)):
            self._drop_outside(words, (places[0][0] - tolerance, places[0][1] + 2 * tolerance))

    def _is_better(self, words: range, found: list[TimedWord], window: Times, is_overlapped: bool) -> bool:
        before, after = self._sureness(words) or 0.0, _sureness(found) or 0.0
        if is_overlapped and any(word.times for word in found):
            return before < SURE or _shared(self._span(words) or window, window) > 0
        strays = {index for index in words if (own := self._words[index].times) and not _is_within(own, window)}
        if not strays:
            return after > before + _SLACK
        # Words that lie beyond other speech from the rest of their cue were taken from that speech.
        stays = self._span([index for index in words if index not in strays])
        gone = self._span(sorted(strays))
        if stays and gone and self._has_unmatched((min(stays[1], gone[1]), max(stays[0], gone[0]))):
            before -= sum(self._words[index].confidence for index in strays) / len(words)
        elif any(found[index - words.start].confidence < SURE <= self._words[index].confidence for index in strays):
            return False
        return after >= before - _SLACK

    def _drop_outside(self, words: range, times: Times) -> None:
        for index in words:
            if (own := self._words[index].times) and not _is_within(own, times):
                self._words[index] = TimedWord("missing")

    def _span(self, words: Sequence[int]) -> Times | None:
        timed = [times for index in words if (times := self._words[index].times)]
        return (timed[0][0], timed[-1][1]) if timed else None

    def _sureness(self, words: range) -> float | None:
        return _sureness(self._words[words.start : words.stop])


def _sureness(words: Sequence[TimedWord]) -> float | None:
    """None if nothing is to be said. A wildcard proves nothing either way."""
    values = [SURE if word.status == "estimated" else word.confidence for word in words if word.status != "silent"]
    return fmean(values) if values else None


def _agree(anchors: Sequence[Anchor]) -> bool:
    offsets = [anchor.found - anchor.stated for anchor in anchors]
    return len(offsets) > 2 and median(abs(later - earlier) for earlier, later in pairwise(offsets)) < _BREAK_SECONDS


def _shared(one: Times, other: Times) -> float:
    """The seconds that they have in common, or less than none by the gap between them."""
    return min(one[1], other[1]) - max(one[0], other[0])


def _is_within(times: Times, window: Times) -> bool:
    return window[0] - 1e-6 <= times[0] and times[1] <= window[1] + 1e-6
