"""Prepares words that have been found for the phone lattice: their pronunciations, in passages of bounded length."""

import functools
import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from alignd.speech.models.phone_network import PHONES
from alignd.speech.search.alignment import Alignment, Times
from alignd.speech.text.pronunciations import Lexicon, Pronunciation
from alignd.speech.text.pronunciations.phones import ARPABET
from alignd.speech.text.transcript import Transcript

# The label of a phone that matches any sound.
ANY_SOUND = len(PHONES)

# How far beyond its rough times a word may be found. The phone model's rough search knows less than the lattice does,
# and a CTC model knows more. Speech with no phones would match anything.
_MARGIN_SECONDS, _HEARD_MARGIN_SECONDS, _ANY_SOUND_MARGIN_SECONDS = 2.0, 0.25, 0.05
# A passage ends at the first pause that it is long enough for: (its length, the pause's), in seconds.
_PASSAGE_ENDS = ((0, 5.0), (60, 0.3), (120, 0.0))
_PAUSE_WITHIN_WORD = regex.compile(r"[\s—–/…,;:!?]+|--+|\.\.+")
# English speakers often raise a schwa before a consonant, which dictionaries note only now and then.
_SCHWA, _RAISED, _RAISING_COST, _MOST_RAISED = ARPABET["AH0"], ARPABET["IH0"], 2.0, 4
_LABELS = {phone: label for label, phone in enumerate(PHONES)}


class Variant(NamedTuple):
    pronunciation: Pronunciation
    labels: tuple[int, ...]
    cost: float = 0.0


_UNKNOWN = (Variant(Pronunciation(()), (ANY_SOUND,)),)


class Part(NamedTuple):
    """A spoken word, of which a typed one can have several, or speech with no pronunciation."""

    owner: int  # a place in the alignment's words, followed by its unmatched speech
    times: Times  # of the owner, roughly
    margin: float
    variants: Sequence[Variant]


class Passage(NamedTuple):
    parts: list[Part]
    start: float  # no other passage may use these seconds
    end: float

    def halves(self) -> list["Passage"]:
        """Cut between two owners, or none if it has only one."""
        parts = self.parts
        if not (cuts := [place for place in range(1, len(parts)) if parts[place].owner != parts[place - 1].owner]):
            return []
        cut = cuts[len(cuts) // 2]
        middle = min(max((parts[cut - 1].times[1] + parts[cut].times[0]) / 2, self.start), self.end)
        return [Passage(parts[:cut], self.start, middle), Passage(parts[cut:], middle, self.end)]


class Passages:
    def __init__(self, lexicon: Lexicon, duration: float) -> None:
        self._lexicon, self._duration = lexicon, duration
        self._variants = functools.cache(self._pronounce)

    def of(self, rough: Alignment, transcript: Transcript, within: Times | None = None) -> Iterator[Passage]:
        unmatched = enumerate(rough.unmatched, len(rough.words))
        unknown = (Part(index, speech.times, _ANY_SOUND_MARGIN_SECONDS, _UNKNOWN) for index, speech in unmatched)
        parts = list(heapq.merge(self._parts(rough, transcript), unknown, key=lambda part: part.times))
        first, (earliest, end) = 0, within or (0.0, self._duration)
        for stop, part in enumerate(parts, 1):
            length = part.times[1] - parts[first].times[0]
            pause = parts[stop].times[0] - part.times[1] if stop < len(parts) else math.inf
            if any(length >= least and pause >= shortest for least, shortest in _PASSAGE_ENDS):
                latest = min(part.times[1] + min(pause / 2, _MARGIN_SECONDS), end)
                yield Passage(parts[first:stop], max(parts[first].times[0] - _MARGIN_SECONDS, earliest), latest)
                first, earliest = stop, latest

    def whole(self, rough: Alignment, transcript: Transcript, margin: float) -> Passage:
        """All the words as one passage, in which each that has phones may move by `margin`."""
        parts = self._parts(rough, transcript)
        return Passage(
            [part if part.variants is _UNKNOWN else part._replace(margin=margin) for part in parts], 0, self._duration
        )

    def _parts(self, rough: Alignment, transcript: Transcript) -> Iterator[Part]:
        for index, (word, typed) in enumerate(zip(rough.words, transcript.words, strict=True)):
            if word.times:
                margin = _MARGIN_SECONDS if word.ctc_loss is None else _HEARD_MARGIN_SECONDS
                for variants in self._variants((typed.text,) if self._lexicon.has(typed.text) else word.readings):
                    yield Part(
                        index, word.times, _ANY_SOUND_MARGIN_SECONDS if variants is _UNKNOWN else margin, variants
                    )

    def _pronounce(self, readings: tuple[str, ...]) -> list[Sequence[Variant]]:
        """The variants of each spoken word, between which there may be pauses."""
        said: list[Sequence[Variant]] = []
        for reading in readings:
            whole, is_ours = self._lexicon.pronounce(reading), not self._lexicon.is_literal(reading)
            words = [word for word in _PAUSE_WITHIN_WORD.split(reading) if word] if is_ours else []
            apart = [(word, own) for word in words if (own := self._lexicon.pronounce(word))] if words[1:] else []
            # Letters are named only in company, so a reading is split only if its words sound the same apart.
            if not (whole and whole[0].phones == tuple(phone for _, own in apart for phone in own[0].phones)):
                apart = [(reading, whole)]
            said += [_variants(own, may_vary=not self._lexicon.is_literal(word)) for word, own in apart]
        return said if said and all(said) else [_UNKNOWN]


def _variants(pronunciations: list[Pronunciation], may_vary: bool) -> list[Variant]:
    """Of those that differ only in stress, the likeliest stands for all."""
    raised = [
        each._replace(phones=(*each.phones[:place], _RAISED, *each.phones[place + 1 :]))
        for each in (pronunciations if may_vary else [])
        for place, phone in enumerate(each.phones[1:-1], 1)
        if phone is _SCHWA
    ]
    distinct: dict[tuple[int, ...], Variant] = {}
    for group, cost in ((pronunciations, 0.0), (raised[:_MOST_RAISED], _RAISING_COST)):
        for each in group:
            labels = tuple(_LABELS[phone.unstressed] for phone in each.phones)
            distinct.setdefault(labels, Variant(each, labels, cost))
    return list(distinct.values())
