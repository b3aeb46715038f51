"""Chooses the stretches of a recording that the large model should hear, and puts its answers in their place."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from alignd.speech.search.alignment import Alignment, Times
from alignd.speech.text.transcript import Transcript

# The phone model doubts a word below this confidence.
SURE = 0.5
_CERTAIN = 0.9
# A word that is too short can be sure by chance, and cannot anchor a stretch.
_FEWEST_ANCHOR_PHONES = 2
# Stretches nearer to each other than this are heard as one.
_NEAREST_SECONDS = 0.6


class Stretch(NamedTuple):
    """Typed words in doubt, with a sure word on each side as an anchor, unless the text ends there."""

    words: range  # the anchors too
    inner: range  # those in doubt; none if only the speech between the anchors is
    times: Times


def stretches_in_doubt(draft: Alignment, transcript: Transcript, duration: float) -> list[Stretch]:
    stretches: list[Stretch] = []
    for stretch in _between_anchors(draft, transcript, duration):
        if stretches and stretch.times[0] - (last := stretches[-1]).times[1] < _NEAREST_SECONDS:
            words, inner = range(last.words.start, stretch.words.stop), range(last.inner.start, stretch.inner.stop)
            stretches[-1] = Stretch(words, inner, (last.times[0], stretch.times[1]))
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
    for (before, (start, _)), (after, (latest, end)) in zip(
        [(-1, (0.0, 0.0)), *anchors], [*anchors, (count, (duration, duration))], strict=True
    ):
        inner = range(before + 1, after)
        if not doubted.isdisjoint(inner) or bisect_left(unmatched, start) < bisect_left(unmatched, latest):
            yield Stretch(range(max(before, 0), min(after + 1, count)), inner, (start, end))


def with_answers(draft: Alignment, answers: list[tuple[Stretch, Alignment]]) -> Alignment:
    """The draft, with each stretch's inner words and unmatched speech as in its answer, on the recording's time axis.

    The anchors stay as the draft has them, since the answer heard only one side of each.
    """
    words, unmatched = list(draft.words), []
    for stretch, answer in answers:
        offset = stretch.words.start
        before = words[offset].times if offset < stretch.inner.start else None
        after = words[stretch.words[-1]].times if stretch.inner.stop < stretch.words.stop else None
        start, end = before[1] if before else 0.0, after[0] if after else stretch.times[1]
        for index in stretch.inner:
            word = answer.words[index - offset]
            words[index] = word._replace(times=word.times and _within(word.times, start, end))
        unmatched += [
            speech._replace(times=_within(speech.times, start, end))
            for speech in answer.unmatched
            if start < sum(speech.times) / 2 < end
        ]
    return Alignment(words, unmatched, draft.exact and all(answer.exact for _, answer in answers))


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
