"""Keeps the list of unmatched speech true when words move."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from alignd.speech.search.alignment import Alignment, TimedWord, Unmatched
from alignd.speech.search.doubts import SURE
from alignd.speech.text.transcript import Transcript

_SHORTEST_SECONDS = 0.1


def with_moved_words(alignment: Alignment, words: Sequence[TimedWord], transcript: Transcript) -> Alignment:
    """Speech that a sure word has left is unmatched, and speech that a word has taken no longer is."""
    moves = [each for each in zip(alignment.words, words, transcript.words, strict=True) if each[0] is not each[1]]
    if not moves:
        return alignment
    left = [Unmatched(old.times, typed.text, 1) for old, _, typed in moves if old.times and old.confidence >= SURE]
    joined: list[Unmatched] = []
    for speech in _uncovered(sorted([*alignment.unmatched, *left]), words):
        if joined and speech.times[0] - (last := joined[-1]).times[1] < 1e-3:
            times = last.times[0], max(last.times[1], speech.times[1])
            joined[-1] = Unmatched(times, f"{last.text} {speech.text}", last.words + speech.words)
        else:
            joined.append(speech)
    return Alignment(list(words), joined, alignment.exact)


def _uncovered(unmatched: Sequence[Unmatched], words: Sequence[TimedWord]) -> Iterator[Unmatched]:
    """Of each, what lies before the first word within it and after the last."""
    taken = sorted(word.times for word in words if word.times)
    starts, ends = [start for start, _ in taken], list(accumulate((end for _, end in taken), max))
    for speech in unmatched:
        (start, end), heard = speech.times, speech.text.split()
        first, stop = bisect_right(ends, start + 1e-6), bisect_left(starts, end - 1e-6)
        if first >= stop:
            yield speech
            continue
        for low, high in ((start, starts[first]), (ends[stop - 1], end)):
            if high - low >= _SHORTEST_SECONDS:
                own = heard[
                    int((low - start) / (end - start) * len(heard)) : max(
                        round((high - start) / (end - start) * len(heard)), 1
                    )
                ]
                yield Unmatched((low, high), " ".join(own), max(round(speech.words * (high - low) / (end - start)), 1))
