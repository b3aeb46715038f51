"""Times the phones of words that have been found, and so moves the words' boundaries to where the phones are."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from alignd.background import raise_if_stopped
from alignd.speech.models.phone_model import PhoneModel
from alignd.speech.models.phone_network import CLASSES, SILENCE, STATES
from alignd.speech.search import costs, foreign, lyrics
from alignd.speech.search.alignment import Alignment, TimedPhone, TimedWord, Times
from alignd.speech.search.fit import Fit, with_ctc
from alignd.speech.search.passages import Part, Passage, Passages
from alignd.speech.text.pronunciations import Lexicon, Phone
from alignd.speech.text.transcript import Transcript
from alignd_ops.phone_lattice import PhoneLattice, PhonePath, time_phones

_MOST_CELLS = 10**8
# Where phones outnumber what the frames can hold, each frame is repeated, up to this many times.
_MOST_REPEATS = 8
# A shorter gap between two words is no pause, and they meet in its middle.
_SHORTEST_PAUSE_SECONDS = 0.03
# Each phone's classes, and then those of the phone that matches any sound.
_STATES = np.vstack([np.arange(SILENCE).reshape(-1, STATES), [CLASSES] * STATES]).astype(np.int32)


class _Said(NamedTuple):
    """The chosen pronunciations of one owner's parts."""

    owner: int
    times: Times  # roughly
    first: int  # its first phone's place in the passage
    phones: list[Phone]
    guesses: list[bool]


class PhoneTimer:
    """`scores` is a recording's frames × states, each less its frame's best."""

    def __init__(
        self,
        model: PhoneModel,
        scores: Tensor,
        duration: float,
        lexicon: Lexicon,
        scores_phones: bool,
        is_foreign: bool = False,
    ) -> None:
        self.scores, self._model, self._scores_phones = scores, model, scores_phones
        self._is_foreign, self.prices = is_foreign, costs.FOREIGN if is_foreign else costs.PHONE_MODEL
        self._lattice_settings: dict[str, Any] = model.lattice_settings | (
            foreign.LATTICE_SETTINGS if is_foreign else {}
        )
        self._passages = Passages(lexicon, duration)

    def time(self, rough: Alignment, transcript: Transcript, within: Times | None = None) -> Alignment:
        """The alignment with phones, exact times and new confidences. No word leaves `within`."""
        timed = Alignment(list(rough.words), list(rough.unmatched), rough.exact)
        for passage in self._passages.of(rough, transcript, within):
            raise_if_stopped()
            self._time_passage(passage, timed)
        return timed

    def time_lyrics(self, rough: Alignment, transcript: Transcript, scores: Tensor) -> Alignment:
        """As `time`, on other scores, where what lies between the words is music and not unmatched speech."""
        timer, timed = copy.copy(self), Alignment(list(rough.words), [], rough.exact)
        timer.scores, timer._lattice_settings = scores, self._lattice_settings | lyrics.LATTICE_SETTINGS
        timer._time_passage(self._passages.whole(rough, transcript, lyrics.MARGIN_SECONDS), timed)
        return timed

    def _time_passage(self, passage: Passage, timed: Alignment) -> None:
        """Changes the passage's entries in `timed`. A word for which no path is possible keeps its rough times."""
        parts, step = passage.parts, self._model.frame_seconds
        first = math.floor(passage.start / step)
        scores = self._with_any_sound(self.scores[first : math.ceil(passage.end / step)])
        frames = np.array([(start - margin, end + margin) for _, (start, end), margin, _ in parts]) / step - first
        if not (path := self._search(parts, frames.round().clip(0, len(scores)).astype(np.int32), scores)):
            for half in passage.halves():
                self._time_passage(half, timed)
            return
        said, labels = _chosen(parts, path.choices.tolist())
        fit = Fit(labels, path.spans.numpy(), -path.scores.numpy(), [each.first for each in said], scores)
        confidences = self._confidences(fit, [timed.words[each.owner] if each.phones else None for each in said])
        marks = self._model.confidences.phone(fit.of_phones()) if self._scores_phones else np.zeros(len(labels))
        bounds = _joined((path.boundaries.numpy() + first) * step).clip(passage.start, passage.end)
        if passage.end - bounds[-1, 1] < step / 2:
            bounds[-1, 1] = passage.end
        _enter(timed, passage, said, confidences, np.column_stack([bounds, marks]).round(6))

    def _with_any_sound(self, known: Tensor) -> Tensor:
        scores = torch.empty(len(known), CLASSES + 1)
        scores[:, :CLASSES] = known
        cost = foreign.ANY_SOUND_COST if self._is_foreign else self.prices.unknown_frame
        scores[:, CLASSES] = scores[:, SILENCE].clamp(-cost, -costs.WILDCARD_PAUSE)
        return scores

    def _search(self, parts: list[Part], frames: NDArray[np.int32], scores: Tensor) -> PhonePath | None:
        variants = [variant for part in parts for variant in part.variants]
        counts = np.array([len(part.variants) for part in parts], np.int32)
        lengths = np.array([len(variant.labels) for variant in variants], np.int32)
        prices = np.array([variant.cost for variant in variants], np.float32)
        states = _STATES[[label for variant in variants for label in variant.labels]]
        cells, repeats = int(np.repeat(frames[:, 1] - frames[:, 0], counts).astype(int) @ lengths), 1
        while repeats <= _MOST_REPEATS and cells * repeats <= _MOST_CELLS:
            words = np.column_stack([frames * repeats, counts])
            lattice = PhoneLattice(*map(torch.from_numpy, (words, lengths, prices, states)))
            repeated = scores.repeat_interleave(repeats, 0) if repeats > 1 else scores
            if (path := time_phones(repeated, lattice, SILENCE, **self._lattice_settings)).score > -math.inf:
                spans, shares, boundaries = path.spans // repeats, path.scores / repeats, path.boundaries / repeats
                return path._replace(spans=spans, scores=shares, boundaries=boundaries)
            repeats *= 2
        return None

    def _confidences(self, fit: Fit, words: list[TimedWord | None]) -> list[float]:
        """Where a CTC model heard a word, the phone model can only lower its confidence."""
        if self._is_foreign:
            return list(foreign.word_confidences(fit).tolist())
        features = fit.of_words()
        confidences = self._model.confidences.word(features)
        if heard := {place: word for place, word in enumerate(words) if word and word.ctc_loss is not None}:
            places = list(heard)
            theirs, lengths, losses = np.array([(w.confidence, w.length, w.ctc_loss) for w in heard.values()]).T
            both = self._model.confidences.heard_word(with_ctc(features[places], theirs, lengths, losses))
            confidences[places] = np.minimum(theirs, both)
        return list(confidences.tolist())


def _chosen(parts: list[Part], choices: list[int]) -> tuple[list[_Said], NDArray[np.int64]]:
    """What each owner said, and the labels of all their phones."""
    said, labels = list[_Said](), list[int]()
    for part, choice in zip(parts, choices, strict=True):
        if not said or said[-1].owner != part.owner:
            said.append(_Said(part.owner, part.times, len(labels), [], []))
        (phones, guessed), own, _ = part.variants[choice]
        said[-1].phones.extend(phones)
        said[-1].guesses.append(guessed)
        labels += own
    return said, np.array(labels)


def _joined(bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The phones' starts and ends, with the gaps closed that are too short to be pauses."""
    starts, ends = bounds[:, 0], bounds[:, 1]
    meets, middles = starts[1:] - ends[:-1] < _SHORTEST_PAUSE_SECONDS, (starts[1:] + ends[:-1]) / 2
    starts[1:], ends[:-1] = np.where(meets, middles, starts[1:]), np.where(meets, middles, ends[:-1])
    return bounds


def _enter(
    timed: Alignment, passage: Passage, said: list[_Said], confidences: list[float], table: NDArray[np.float64]
) -> None:
    """Writes a passage's results into `timed`. `table` has each phone's start, end and pronunciation score."""
    (starts, ends, marks), reached = table.T.tolist(), passage.start
    for (owner, rough, first, phones, guesses), confidence in zip(said, confidences, strict=True):
        stop = first + max(len(phones), 1)
        times = starts[first], ends[stop - 1]
        if phones:  # they tile the word, so a pause within it goes to the phone before
            tiles = map(
                TimedPhone, phones, starts[first:stop], [*starts[first + 1 : stop], times[1]], marks[first:stop]
            )
            timed.words[owner] = timed.words[owner]._replace(
                times=times, confidence=confidence, phones=tuple(tiles), guessed=any(guesses)
            )
        else:  # what this model takes for a pause may be speech to the one that found it
            following = starts[stop] if stop < len(starts) else passage.end
            times = max(min(times[0], rough[0]), reached), min(max(times[1], rough[1]), following)
            if (extra := owner - len(timed.words)) < 0:
                timed.words[owner] = timed.words[owner]._replace(times=times)
            else:
                timed.unmatched[extra] = timed.unmatched[extra]._replace(times=times)
        reached = times[1]
