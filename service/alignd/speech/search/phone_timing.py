"""Times the phones of words that have been found, and so moves the words' boundaries to where the phones are."""

import functools
import heapq
import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch
from numpy.typing import NDArray
from torch import Tensor

from alignd.background import raise_if_stopped
from alignd.speech.models.phone_model import PhoneModel
from alignd.speech.models.phone_network import CLASSES, PHONES, SILENCE, STATES
from alignd.speech.search import costs
from alignd.speech.search.alignment import Alignment, TimedPhone, TimedWord, Times
from alignd.speech.search.fit import Fit, with_ctc
from alignd.speech.text.pronunciations import Lexicon, Phone, Pronunciation
from alignd.speech.text.transcript import Transcript
from alignd_ops.phone_lattice import PhoneLattice, PhonePath, time_phones

# How far beyond its rough times a word may be found. The phone model's own rough search knows less than this one does,
# and a CTC model knows more. Speech with no phones would match anything.
_MARGIN_SECONDS, _HEARD_MARGIN_SECONDS, _UNKNOWN_MARGIN_SECONDS = 2.0, 0.25, 0.05
# Passages bound the memory. One ends at the first pause that it is long enough for: (its length, the pause's).
_PASSAGE_ENDS = ((0, 5.0), (60, 0.3), (120, 0.0))
_MOST_CELLS = 10**8
# Where phones outnumber what the frames can hold, each frame is repeated, up to this many times.
_MOST_REPEATS = 8
# A shorter gap between two words is no pause, and they meet in its middle.
_SHORTEST_PAUSE_SECONDS = 0.03
# No frame costs a phone more than this, nor a pause more than that: it also takes coughs and stray sounds.
_WORST_FRAME, _WORST_PAUSE_FRAME = 15.0, 8.0
_PAUSE_WITHIN_WORD = regex.compile(r"[\s—–/…,;:!?]+|--+|\.\.+")

_UNKNOWN = len(PHONES)  # a phone that matches any sound; its class follows the model's
_LABELS = {phone: label for label, phone in enumerate(PHONES)}
_STATES = np.vstack([np.arange(SILENCE).reshape(-1, STATES), [CLASSES] * STATES]).astype(np.int32)


class _Part(NamedTuple):
    """A spoken word, of which a typed one can have several. With no pronunciation it matches any sound."""

    owner: int  # a place in the alignment's words, followed by its unmatched speech
    times: Times  # of the owner, roughly
    pronunciations: Sequence[Pronunciation]
    labels: Sequence[Sequence[int]]  # of each pronunciation


class _Said(NamedTuple):
    """The chosen pronunciations of one owner's parts."""

    owner: int
    times: Times
    first: int  # its first phone's place in the passage
    phones: list[Phone]
    guessed: bool


class PhoneTimer:
    """`scores` is a recording's frames × states, each less its frame's best."""

    def __init__(
        self, model: PhoneModel, scores: Tensor, duration: float, lexicon: Lexicon, scores_phones: bool
    ) -> None:
        self.scores, self._model, self._duration, self._lexicon = scores, model, duration, lexicon
        self._scores_phones = scores_phones
        self._say = functools.cache(self._pronounce)

    def time(self, rough: Alignment, transcript: Transcript, heard: Container[int] = ()) -> Alignment:
        """The alignment with phones, exact times and new confidences. A CTC model found the words in `heard`."""
        unmatched = enumerate(rough.unmatched, len(rough.words))
        unknown = (_Part(index, speech.times, (), [[_UNKNOWN]]) for index, speech in unmatched)
        parts = list(heapq.merge(self._parts(rough, transcript), unknown, key=lambda part: part.times))
        timed = Alignment(list(rough.words), list(rough.unmatched), rough.exact)
        for passage, start, end in _passages(parts, self._duration):
            raise_if_stopped()
            self._time_passage(passage, start, end, timed, heard)
        return timed

    def _parts(self, rough: Alignment, transcript: Transcript) -> Iterator[_Part]:
        for index, word in enumerate(rough.words):
            if word.times:
                typed = transcript.words[index].text
                said = self._say((typed,) if self._lexicon.has(typed) else word.readings)
                yield from (_Part(index, word.times, *each) for each in said)

    def _pronounce(self, readings: tuple[str, ...]) -> list[tuple[list[Pronunciation], list[list[int]]]]:
        """The pronunciations of each spoken word. Of those that differ only in stress, the likeliest stands for all."""
        said = []
        for reading in readings:
            whole = self._lexicon.pronounce(reading)
            words = [] if self._lexicon.is_literal(reading) else _PAUSE_WITHIN_WORD.split(reading)
            apart = list(filter(None, map(self._lexicon.pronounce, words)))
            # Letters are named only in company, so a reading is split only if its words sound the same apart.
            is_same = whole and whole[0].phones == tuple(phone for each in apart for phone in each[0].phones)
            for pronunciations in apart if is_same else [whole]:
                distinct: dict[tuple[int, ...], Pronunciation] = {}
                for each in pronunciations:
                    distinct.setdefault(tuple(_LABELS[phone.unstressed] for phone in each.phones), each)
                said.append((list(distinct.values()), [list(labels) for labels in distinct]))
        return said if said and all(labels for _, labels in said) else [([], [[_UNKNOWN]])]

    def _time_passage(
        self, parts: list[_Part], start: float, end: float, timed: Alignment, heard: Container[int]
    ) -> None:
        """Changes the passage's entries in `timed`. If no path is possible, they keep their rough times."""
        step = self._model.frame_seconds
        first = math.floor(start / step)
        scores = self._passage_scores(first, math.ceil(end / step))
        margins = np.array([[_margin(part, heard)] for part in parts])
        frames = (np.array([part.times for part in parts]) + margins * [-1, 1]) / step - first
        if not (path := self._search(parts, frames.round().clip(0, len(scores)).astype(np.int32), scores)):
            return
        said, labels = _chosen(parts, path.choices.tolist())
        fit = Fit(labels, path.spans.numpy(), -path.scores.numpy(), [each.first for each in said], scores)
        confidences = self._confidences(
            fit, [timed.words[each.owner] if each.owner in heard else None for each in said]
        )
        marks = self._model.confidences.phone(fit.of_phones()) if self._scores_phones else np.zeros(len(labels))
        starts, ends = _joined((path.boundaries.numpy() + first) * step, start, end).T.tolist()
        rounded, reached = marks.round(6).tolist(), start
        for (owner, rough, place, phones, guessed), confidence in zip(said, confidences, strict=True):
            stop = place + max(len(phones), 1)
            times = starts[place], ends[stop - 1]
            if phones:
                tiles = map(
                    TimedPhone, phones, starts[place:stop], [*starts[place + 1 : stop], times[1]], rounded[place:stop]
                )
                timed.words[owner] = timed.words[owner]._replace(
                    times=times, confidence=confidence, phones=tuple(tiles), guessed=guessed
                )
            else:  # what this model takes for a pause may be speech to the one that found it
                following = starts[stop] if stop < len(starts) else end
                times = max(min(times[0], rough[0]), reached), min(max(times[1], rough[1]), following)
                if (extra := owner - len(timed.words)) < 0:
                    timed.words[owner] = timed.words[owner]._replace(times=times)
                else:
                    timed.unmatched[extra] = timed.unmatched[extra]._replace(times=times)
            reached = times[1]

    def _confidences(self, fit: Fit, heard: list[TimedWord | None]) -> list[float]:
        """Where a CTC model heard a word, the phone model can only lower its confidence."""
        features = fit.of_words()
        confidences = self._model.confidences.word(features)
        if places := [place for place, word in enumerate(heard) if word]:
            theirs, lengths = np.array([(word.confidence, word.length) for word in heard if word]).T
            both = self._model.confidences.heard_word(with_ctc(features[places], theirs, lengths))
            confidences[places] = np.minimum(theirs, both)
        return list(confidences.tolist())

    def _passage_scores(self, first: int, stop: int) -> Tensor:
        """The model's classes, and then that of unknown speech."""
        known = self.scores[first:stop]
        scores = torch.empty(len(known), CLASSES + 1)
        scores[:, :CLASSES] = known
        scores[:, CLASSES] = scores[:, SILENCE].clamp(-costs.PHONE_MODEL.unknown_frame, -costs.WILDCARD_PAUSE)
        scores[:, SILENCE].clamp_(min=-_WORST_PAUSE_FRAME)
        return scores.clamp_(min=-_WORST_FRAME)

    def _search(self, parts: list[_Part], frames: NDArray[np.int32], scores: Tensor) -> PhonePath | None:
        lengths = [len(labels) for part in parts for labels in part.labels]
        counts = np.array([[len(part.labels)] for part in parts], np.int32)
        states = torch.from_numpy(_STATES[[label for part in parts for labels in part.labels for label in labels]])
        cells, repeats = int(np.repeat(np.diff(frames)[:, 0].astype(int), counts[:, 0]) @ lengths), 1
        decoding = self._model.decoding
        settings = {name: decoding[name] for name in ("pause_cost", "skip_cost")} | {
            "scale": decoding["acoustic_scale"]
        }
        while repeats <= _MOST_REPEATS and cells * repeats <= _MOST_CELLS:
            words = torch.from_numpy(np.hstack([frames * repeats, counts]))
            lattice = PhoneLattice(words, torch.tensor(lengths, dtype=torch.int32), torch.zeros(len(lengths)), states)
            repeated = scores.repeat_interleave(repeats, 0) if repeats > 1 else scores
            if (path := time_phones(repeated, lattice, SILENCE, **settings)).score > -math.inf:
                spans, shares, boundaries = path.spans // repeats, path.scores / repeats, path.boundaries / repeats
                return path._replace(spans=spans, scores=shares, boundaries=boundaries)
            repeats *= 2
        return None


def _margin(part: _Part, heard: Container[int]) -> float:
    if not part.pronunciations:
        return _UNKNOWN_MARGIN_SECONDS
    return _HEARD_MARGIN_SECONDS if part.owner in heard else _MARGIN_SECONDS


def _passages(parts: list[_Part], duration: float) -> Iterator[tuple[list[_Part], float, float]]:
    """Runs of parts, each with the seconds that it may use. No two of them share any."""
    first, earliest = 0, 0.0
    for index, part in enumerate(parts, 1):
        length, following = part.times[1] - parts[first].times[0], parts[index : index + 1]
        pause = following[0].times[0] - part.times[1] if following else math.inf
        if any(length >= least and pause >= shortest for least, shortest in _PASSAGE_ENDS):
            latest = min(part.times[1] + min(pause / 2, _MARGIN_SECONDS), duration)
            yield parts[first:index], max(parts[first].times[0] - _MARGIN_SECONDS, earliest), latest
            first, earliest = index, latest


def _chosen(parts: list[_Part], choices: list[int]) -> tuple[list[_Said], NDArray[np.int64]]:
    """What each owner said, and the labels of all their phones."""
    said, labels = list[_Said](), list[int]()
    for part, choice in zip(parts, choices, strict=True):
        if not said or said[-1].owner != part.owner:
            said.append(_Said(part.owner, part.times, len(labels), [], False))
        labels += part.labels[choice]
        if part.pronunciations:
            said[-1].phones.extend(part.pronunciations[choice].phones)
            if part.pronunciations[choice].guessed:
                said[-1] = said[-1]._replace(guessed=True)
    return said, np.array(labels)


def _joined(bounds: NDArray[np.float64], start: float, end: float) -> NDArray[np.float64]:
    """The phones' starts and ends within the passage, with the gaps closed that are too short to be pauses."""
    starts, ends = bounds[:, 0], bounds[:, 1]
    meets, middles = starts[1:] - ends[:-1] < _SHORTEST_PAUSE_SECONDS, (starts[1:] + ends[:-1]) / 2
    starts[1:], ends[:-1] = np.where(meets, middles, starts[1:]), np.where(meets, middles, ends[:-1])
    return bounds.clip(start, end).round(6)
