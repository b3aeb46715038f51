"""Measures how well timed phones fit the sound. The measures are the inputs of `models/confidence.py`."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from alignd.speech.models.confidence import Values
from alignd.speech.models.phone_model import phone_scores
from alignd.speech.models.phone_network import PHONES, SILENCE
from alignd.speech.text.pronunciations.phones import VOWELS

_IS_VOWEL = np.array([*(phone in VOWELS for phone in PHONES), False])
# The words, and the phones, on each side whose fit shows how clear the recording is there.
_NEARBY_WORDS, _NEARBY_FOREIGN_WORDS, _NEARBY_PHONES = 6, 10, 20


class Fit:
    """The phones of one passage, in order.

    A phone's *loss* is what its frames score below their best states, in nats. Features are compressed, so that a
    hopeless phone does not drown the others.
    """

    def __init__(
        self, labels: NDArray[np.int64], spans: NDArray[np.int32], losses: Values, firsts: list[int], scores: Tensor
    ) -> None:
        """`firsts` has the first phone of each word. A label past the phones' is speech that matches any sound."""
        self._labels, self._spans, self._losses, self._scores = labels, spans, np.maximum(losses, 0), scores
        self._frames = np.maximum(spans[:, 1] - spans[:, 0], 1)
        self._firsts, self._counts = np.array(firsts), np.diff([*firsts, len(labels)])
        self._rates = np.sqrt(self._losses / self._frames)
        self._margins, self._from_silence = self._measure_margins()

    def _measure_margins(self) -> tuple[Values, Values]:
        """How far each phone's frames prefer it to the likeliest other phone, and how far they are from silence."""
        places, labels = np.arange(len(self._labels)), np.minimum(self._labels, len(PHONES) - 1)
        sums = functional.pad(phone_scores(self._scores), (0, 0, 1, 0)).cumsum(0, dtype=torch.float64).numpy()
        means = (sums[self._spans[:, 1]] - sums[self._spans[:, 0]]) / self._frames[:, None]
        own, means[places, labels] = means[places, labels], -np.inf
        return np.arcsinh(own - means.max(1)), np.sqrt(np.maximum(-means[:, -1], 0))

    def of_words(self) -> Values:
        firsts, counts, losses, rates = self._firsts, self._counts, self._losses, self._rates
        margins = self._margins
        lasts, frames, total = firsts + counts - 1, self._by_word(self._frames), self._by_word(losses)
        # What a pause beside the word loses is speech that the word left over.
        pause = np.append(0, -self._scores.numpy()[:, SILENCE].cumsum(dtype=np.float64))
        starts, ends = np.append(self._spans[firsts, 0], len(pause) - 1), np.append(0, self._spans[lasts, 1])
        gaps = np.log1p(np.maximum(pause[starts] - pause[ends], 0))
        rate, consonants = self._by_word(rates) / counts, ~_IS_VOWEL[self._labels]
        return np.column_stack(
            [
                np.sqrt(total / frames),
                np.log1p(total),
                rate,
                self._by_word(rates * consonants) / np.maximum(self._by_word(consonants), 1),
                np.maximum.reduceat(rates, firsts),
                np.minimum.reduceat(rates, firsts),
                np.log1p(np.maximum.reduceat(losses, firsts)),
                self._by_word(margins) / counts,
                np.minimum.reduceat(margins, firsts),
                np.maximum.reduceat(margins, firsts),
                self._by_word(consonants) / counts,
                np.log(counts),
                np.log(frames / counts),
                np.log(np.maximum.reduceat(self._frames, firsts)),
                self._by_word(self._frames <= 3) / counts,
                gaps[:-1],
                gaps[1:],
                np.log1p(np.append(0, losses)[firsts]),
                np.log1p(np.append(losses, 0)[lasts + 1]),
                *_neighbours(rate),
                _nearby_mean(rate, _NEARBY_WORDS),
            ]
        )

    def of_foreign_words(self) -> Values:
        """Each word's misfit and its neighbours', since one word says little in a language that the model lacks."""
        rate, frames, hurried = (
            self._by_word(each) / self._counts for each in (self._rates, self._frames, self._frames <= 3)
        )
        measures = rate, np.log1p(self._losses[self._firsts]), np.log(frames), hurried
        nearby = (_nearby_mean(each, _NEARBY_FOREIGN_WORDS) if len(rate) > 1 else each for each in measures)
        return np.column_stack([rate, *nearby, np.full(len(rate), len(rate) == 1)])

    def of_phones(self) -> Values:
        rates, margins, lengths = self._rates, self._margins, np.log(self._frames)
        return np.column_stack(
            [
                rates,
                np.log1p(self._losses),
                margins,
                self._from_silence,
                lengths,
                *_neighbours(rates),
                *_neighbours(margins),
                *(np.repeat(self._by_word(each) / self._counts, self._counts) for each in (rates, margins, lengths)),
                np.repeat(np.maximum.reduceat(rates, self._firsts), self._counts),
                np.repeat(np.log(self._counts), self._counts),
                *(_nearby_mean(each, _NEARBY_PHONES) for each in (rates, margins, lengths)),
                np.eye(len(PHONES) + 1)[self._labels, :-1],
            ]
        )

    def _by_word(self, values: NDArray[np.generic]) -> Values:
        return np.add.reduceat(values.astype(np.float64), self._firsts)


def with_ctc(features: Values, confidences: Values, lengths: Values, losses: Values) -> Values:
    """Adds to words' features a CTC model's: their labels' mean probability and number, and their losses."""
    doubts, losses = np.log1p((1 - confidences) * lengths * 10), np.maximum(losses, 0)
    return np.column_stack(
        [features, confidences, doubts, np.log(lengths), np.log1p(losses), np.sqrt(losses / lengths)]
    )


def _neighbours(values: Values) -> tuple[Values, Values]:
    """Each value's earlier and later neighbour; at the ends, the only one."""
    padded = np.pad(values, 1, "reflect")
    return padded[:-2], padded[2:]


def _nearby_mean(values: Values, reach: int) -> Values:
    """The mean of the others within `reach`, or 0 if there are none."""
    places, sums = np.arange(len(values)), np.append(0, values.cumsum())
    low, high = np.maximum(places - reach, 0), np.minimum(places + reach + 1, len(values))
    means: Values = (sums[high] - sums[low] - values) / np.maximum(high - low - 1, 1)
    return means
