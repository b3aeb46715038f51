"""Chooses the stretches of a recording that the large model should hear, and puts its answers in their place."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from alignd.speech.search.alignment import Alignment, Times
from alignd.speech.text.transcript import Transcript

# The phone model doubts a word below this confidence.
SURE = 0.5
_CERTAIN = 0.9
# A word that the phone model did not find stays missing, unless the large model has this confidence in it.
_HEARD = 0.1
# A word that is too short can be sure by chance, and cannot anchor a stretch.
_FEWEST_ANCHOR_PHONES = 2
# Where the speech departs from the text, the large model needs this many more sure words on each side to agree.
_MORE_ANCHORS = 2
# Stretches nearer to each other than this are heard as one.
_NEAREST_SECONDS = 0.6


class Stretch(NamedTuple):
    """Typed words in doubt, with a sure word on each side as an anchor, unless the text ends there."""

    words: range  # the anchors too
    inner: range  # those in doubt; none if only the speech between the anchors is
    times: Times


def stretches_in_doubt(draft: Alignment, transcript: Transcript, duration: float) -> list[Stretch]:
    stretches: list[Stretch] = []
    for stretch in sorted(_between_anchors(draft, transcript, duration), key=lambda each: each.words.start):
        if stretches and stretch.times[0] - (last := stretches[-1]).times[1] < _NEAREST_SECONDS:
            words = range(last.words.start, max(last.words.stop, stretch.words.stop))
            inner = range(min(last.inner.start, stretch.inner.start), max(last.inner.stop, stretch.inner.stop))
            stretches[-1] = Stretch(words, inner, (last.times[0], max(last.times[1], stretch.times[1])))
        else:
            stretches.append(stretch)
    return stretches


def _between_anchors(draft: Alignment, transcript: Transcript, duration: float) -> Iterator[Stretch]:
    doubted = {i for i, word in enumerate(draft.words) if word.status != "silent" and word.confidence < SURE}
    unmatched = [speech.times[0] for speech in draft.unmatched]
    plain = transcript.plain_words()
    anchors = [
        (index, word.times)
        for index, word in enumerate(draft.words)
        if word.times and index in plain and index not in doubted and len(word.phones) >= _FEWEST_ANCHOR_PHONES
    ]
    count = len(draft.words)
    anchors = [(-1, (0.0, 0.0)), *anchors, (count, (duration, duration))]
    for place, ((before, (earliest, _)), (after, (latest, _))) in enumerate(pairwise(anchors)):
        between = range(before + 1, after)
        has_unmatched = bisect_left(unmatched, earliest) < bisect_left(unmatched, latest)
        departs = has_unmatched or any(draft.words[index].status == "missing" for index in between)
        if departs or not doubted.isdisjoint(between):
            more = _MORE_ANCHORS if departs else 0
            first, (start, _) = anchors[max(place - more, 0)]
            last, (_, end) = anchors[min(place + 1 + more, len(anchors) - 1)]
            yield Stretch(range(max(first, 0), min(last + 1, count)), range(first + 1, last), (start, end))


def with_answers(draft: Alignment, answers: list[tuple[Stretch, Alignment]]) -> Alignment:
    """The draft, with each stretch's inner words and unmatched speech as in its answer, on the recording's time axis.

    The anchors keep their status and their outer ends, since the answer heard only one side of each.
    """
    words, unmatched = list(draft.words), []
    for stretch, answer in answers:
        offset = stretch.words.start
        start, end = 0.0, stretch.times[1]
        # An anchor gives up sound that the answer finds to be another's.
        if offset < stretch.inner.start and (own := words[offset].times):
            start = _within(answer.words[0].times or own, *own)[1]
            words[offset] = words[offset]._replace(times=(own[0], start))
        if (last := stretch.words[-1]) >= stretch.inner.stop and (own := words[last].times):
            end = _within(answer.words[-1].times or own, *own)[0]
            words[last] = words[last]._replace(times=(end, own[1]))
        for index in stretch.inner:
            word = answer.words[index - offset]
            if not _is_surely_missing(draft, index) or word.status != "aligned" or word.confidence >= _HEARD:
                words[index] = word._replace(times=word.times and _within(word.times, start, end))
        unmatched += [
            speech._replace(times=_within(speech.times, start, end))
            for speech in answer.unmatched
            if start < sum(speech.times) / 2 < end
        ]
    return Alignment(words, unmatched, draft.exact and all(answer.exact for _, answer in answers))


def _is_surely_missing(draft: Alignment, index: int) -> bool:
    """One word that is missing between two doubtful ones may only be slurred."""
    beside = [*draft.words[max(index - 1, 0) : index], *draft.words[index + 1 : index + 2]]
    is_slurred = len(beside) == 2 and all(word.status == "aligned" and word.confidence < SURE for word in beside)
    return draft.words[index].status == "missing" and not is_slurred


def with_listed_words(answer: Alignment, draft: Alignment, is_listed: Callable[[int], bool]) -> Alignment:
    """The answer, but with the draft's sure words from the caller's dictionary where the answer doubts them.

    A CTC model that spells knows only their letters, which may tell nothing of their sound.
    """
    words, kept = list(answer.words), list[float]()
    for index, (theirs, ours) in enumerate(zip(answer.words, draft.words, strict=True)):
        if ours.times and theirs.confidence < SURE and ours.confidence >= _CERTAIN and is_listed(index):
            words[index] = ours
            kept += ours.times
    # `kept` has starts and ends in turn, so a time within a word comes after an odd number of them.
    unmatched = [speech for speech in answer.unmatched if bisect_left(kept, sum(speech.times) / 2) % 2 == 0]
    return answer._replace(words=words, unmatched=unmatched)


def _within(times: Times, start: float, end: float) -> Times:
    return min(max(times[0], start), end), min(max(times[1], start), end)
